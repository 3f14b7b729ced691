# shellcheck shell=bash
# The linters that `linter_pass` is tested with, beside ruff and those of the toolchains.

need node nodejs
need npm npm
need go golang-go

fetch() {
  python3 -m venv .
  bin/pip install --quiet flake8==7.5.0 pylint==4.2.1
  npm install --loglevel=error --prefix . --no-save --no-audit --no-fund --ignore-scripts \
    eslint@9.39.5 @biomejs/biome@2.6.11
}
