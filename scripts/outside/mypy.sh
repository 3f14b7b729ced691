# shellcheck shell=bash
# The type checker for the Python that Provost ships, with the libraries that it imports.

fetch() {
  python3 -m venv .
  bin/pip install --quiet mypy==1.18.2 httpx==0.28.1 pytest==8.4.2
}
