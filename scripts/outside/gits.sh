# shellcheck shell=bash
# The oldest git that Provost supports, and a recent one.

fetch() {
  command -v micromamba >/dev/null || fail "cannot install other versions of git" "install micromamba"
  micromamba create --quiet --yes --prefix "$PWD/oldest" --channel conda-forge git=2.34.1
  micromamba create --quiet --yes --prefix "$PWD/recent" --channel conda-forge git=2.56.0
}
