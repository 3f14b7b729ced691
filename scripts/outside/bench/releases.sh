# shellcheck shell=bash
# Consecutive releases of small projects that ship their tests, for `scripts/bench gates`.
#
# A release is unpacked in LANGUAGE/PROJECT/VERSION, and LANGUAGE/PROJECT/test is its test command.
# A range starts where the project's own tests pass with these tools, and has no gaps.

need node nodejs
need npm npm

# unpack FOLDER ARCHIVE
unpack() {
  mkdir -p "$1"
  tar -xf "$2" -C "$1" --strip-components=1 --no-same-owner
  rm "$2"
}

# from_pypi NAME TEST_COMMAND VERSION...
from_pypi() {
  local version
  for version in "${@:3}"; do
    .venv/bin/pip download --quiet --no-deps --no-build-isolation --no-binary "$1" "$1==$version"
    unpack "python/$1/$version" "$1-$version.tar.gz"
    rm -rf "python/$1/$version"/{,src/}*.egg-info
  done
  echo "$2" >"python/$1/test"
}

# from_npm NAME TEST_COMMAND VERSION...
from_npm() {
  local version versions=("${@:3}")
  npm pack --loglevel=error "${versions[@]/#/$1@}" >/dev/null
  for version in "${versions[@]}"; do
    unpack "javascript/$1/$version" "$1-$version.tgz"
  done
  echo "$2" >"javascript/$1/test"
}

# from_crates NAME VERSION...
from_crates() {
  local version
  mkdir -p client/src "rust/$1"
  touch client/src/lib.rs
  for version in "${@:2}"; do
    printf '[workspace]\n[package]\nname = "client"\nedition = "2024"\n[dependencies]\n%s = "=%s"\n' \
      "$1" "$version" >client/Cargo.toml
    cargo vendor --quiet --manifest-path client/Cargo.toml vendor >/dev/null
    mv "vendor/$1" "rust/$1/$version"
    rm -f "rust/$1/$version"/{.cargo-checksum.json,Cargo.lock} client/Cargo.lock
  done
  rm -r client vendor
  echo 'cargo test --no-fail-fast' >"rust/$1/test"
}

fetch() {
  npm install --loglevel=error --prefix . --no-save --no-audit --no-fund --ignore-scripts \
    tape@5.9.0 mocha@10.8.2 is-buffer@2.0.5 reusify@1.1.0
  from_npm minimist 'tape test/*.js' 1.1.3 1.2.{0..8}
  from_npm fastq 'tape test/test.js' 1.{5,6}.0 1.6.1 1.{7,8,9}.0 1.10.{0,1} 1.11.{0,1} \
    1.{12..17}.0 1.17.1 1.18.0 1.19.{0,1} 1.20.{0,1}
  from_npm reusify 'tape test.js' 1.0.{0..4} 1.1.0
  from_npm shell-quote 'tape test/*.js' 1.7.{0..4} 1.8.{0..3}
  from_npm flat 'mocha -u tdd test/test.js' 2.0.{0,1} 3.0.0 4.0.0 4.1.{0,1} 5.0.{0..2}

  from_crates shlex 0.1.1 1.{0,1,2}.0 1.2.1 1.3.0
  from_crates pico-args 0.3.{0..4} 0.4.{0..2} 0.5.0
  from_crates shell-words 0.1.0 1.{0,1}.0
  from_crates urlencoding 2.1.{0,2,3}
  from_crates strsim 0.9.3 0.10.0 0.11.{0,1}

  python3 -m venv .venv
  .venv/bin/pip install --quiet pytest==8.4.2 setuptools==80.9.0 wheel==0.45.1
  from_pypi inflection 'python3 -m pytest' 0.3.1 0.4.0 0.5.{0,1}
  from_pypi cachetools 'PYTHONPATH=src python3 -m pytest' 4.0.0 4.1.{0,1} 4.2.{0..4} 5.{0,1}.0 \
    5.2.{0,1} 5.3.{0..3} 5.4.0 5.5.{0..2}
  from_pypi parse 'python3 -m unittest -v test_parse' 1.11.{0,1} 1.12.{0,1} 1.{13..19}.0
  from_pypi sqlparse 'python3 -m pytest' 0.4.{0..3}
  from_pypi toolz 'python3 -m pytest toolz' 0.12.{0,1}
}
