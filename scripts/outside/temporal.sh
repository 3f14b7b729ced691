# shellcheck shell=bash
# Temporal's command-line program, which has a whole server in it, and `ip` for the fleet's tests.

need ip iproute2

fetch() {
  mkdir bin
  if command -v temporal >/dev/null; then
    ln -s "$(command -v temporal)" bin/
  elif command -v micromamba >/dev/null; then
    micromamba create --quiet --yes --prefix "$PWD/conda" --channel conda-forge temporalio-cli
    ln -s ../conda/bin/temporal bin/
  else
    fail "cannot install Temporal" "put \`temporal\` on your PATH, or install micromamba"
  fi
}
