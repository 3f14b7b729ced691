# shellcheck shell=bash
# Installs what a machine lacks, or says how to.

# step COMMAND...: shows a command and runs it.
step() {
  echo "==> $*" >&2
  "$@"
}

# fail PROBLEM HINT
fail() {
  printf 'error: %s\nhint: %s\n' "$1" "$2" >&2
  exit 1
}

# need PROGRAM DEBIAN_PACKAGE
need() {
  command -v "$1" >/dev/null || install_package "$2"
}

need_cargo() {
  command -v cargo >/dev/null || PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin
  command -v cargo >/dev/null || fail "Rust is not installed" "install it with rustup"
}

# need_rust COMPONENT CARGO_SUBCOMMAND
need_rust() {
  need_cargo
  cargo "$2" --version &>/dev/null || step rustup component add "$1" ||
    fail "$1 is missing" "install it the way that you installed Rust"
}

# install_package DEBIAN_PACKAGE
install_package() {
  command -v apt-get >/dev/null ||
    fail "$1 is missing" "install it with this system's package manager"
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
  if ((EUID != 0)); then
    # sudo may ask for a password only where someone can type it.
    sudo -n true 2>/dev/null || { [[ -t 0 ]] && command -v sudo >/dev/null && sudo -v; } ||
      fail "$1 is missing, and installing it takes root" "as root, run: apt-get install $1"
    apt=(sudo "${apt[@]}")
  fi
  if [[ -z ${package_lists_are_fresh:-} ]]; then
    # One broken source fails the update, while the package may well come from another.
    step "${apt[@]}" update || true
    package_lists_are_fresh=yes
  fi
  step "${apt[@]}" install -y --no-install-recommends "$1"
}
