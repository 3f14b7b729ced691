# shellcheck shell=bash
# cargo-deny, which holds the dependencies to deny.toml.

fetch() {
  local version=0.19.0
  if command -v micromamba >/dev/null; then
    micromamba create --quiet --yes --prefix "$PWD/conda" --channel conda-forge "cargo-deny=$version"
    mkdir bin
    ln -s ../conda/bin/cargo-deny bin/
  else
    cargo install --quiet --locked --debug --root "$PWD" "cargo-deny@$version"
  fi
}
