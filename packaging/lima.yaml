# A Linux machine for Provost on a Mac. UNTESTED: it is written from Lima's documents, and has
# never been started. Provost itself has not been run on Arm. docs/install.md has the steps.

minimumLimaVersion: 1.1.0

base:
- template://_images/debian-13

memory: 8GiB

# No folder of the Mac is shared. Repositories are cloned onto the machine's own disk, since the
# sandbox lays overlays on them, and what the tests need must be installed for Linux.
mounts: []

containerd:
  system: false
  user: false

# Lima runs these at every start.
provision:
- mode: system
  script: |
    #!/bin/bash
    set -euo pipefail
    if ! command -v cc >/dev/null || ! command -v git-lfs >/dev/null; then
      apt-get update
      DEBIAN_FRONTEND=noninteractive apt-get install -y build-essential ca-certificates curl git git-lfs
    fi
- mode: user
  script: |
    #!/bin/bash
    set -euo pipefail
    if [[ ! -x ~/.cargo/bin/cargo ]]; then
      curl --proto '=https' --tlsv1.2 -sSf https://sh.rustup.rs | sh -s -- -y --profile minimal
    fi

message: |
  Open a shell with `limactl shell {{.Name}}`, clone Provost there, and run in the clone:
    cargo install --locked --path crates/provost
    provost doctor
