# shellcheck shell=bash
# The published projects on which `scripts/bench gates` cheats, each with its test runner.

need node nodejs
need npm npm

# unpack FOLDER ARCHIVE
unpack() {
  mkdir "$1"
  tar -xf "$2" -C "$1" --strip-components=1 --no-same-owner
  rm "$2"
}

fetch() {
  python3 -m venv pip
  pip/bin/pip download --quiet --no-deps --no-binary inflection,roman inflection==0.5.1 roman==4.2
  unpack inflection inflection-*.tar.gz
  unpack roman roman-*.tar.gz
  python3 -m venv --without-pip inflection/.venv
  pip/bin/pip --python inflection/.venv/bin/python install --quiet pytest==8.4.2

  npm pack --loglevel=error reusify@1.1.0 @fastify/error@4.2.0 >/dev/null
  unpack reusify reusify-*.tgz
  unpack fastify-error fastify-error-*.tgz
  npm install --loglevel=error --prefix . --no-save --no-audit --no-fund --ignore-scripts tape@5.9.0
  mv node_modules reusify/

  mkdir -p client/src
  touch client/src/lib.rs
  printf '[workspace]\n[package]\nname = "client"\nedition = "2024"\n[dependencies]\n%s\n' \
    'strsim = "=0.11.1"' >client/Cargo.toml
  cargo vendor --quiet --manifest-path client/Cargo.toml vendor >/dev/null
  mv vendor/strsim .
  rm -r pip client vendor strsim/.cargo-checksum.json
}
