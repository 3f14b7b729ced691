# shellcheck shell=bash
# Outside judges of the server: an OpenAPI fuzzer, and the reference readers of webhooks and metrics.

fetch() {
  python3 -m venv .
  bin/pip install --quiet --no-compile schemathesis==4.32.5 standardwebhooks==1.1.0 prometheus-client==0.26.0
}
