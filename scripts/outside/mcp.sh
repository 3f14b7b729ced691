# shellcheck shell=bash
# The official Python client of the Model Context Protocol.

fetch() {
  python3 -m venv .
  bin/pip install --quiet --no-compile mcp==2.4.1
}
