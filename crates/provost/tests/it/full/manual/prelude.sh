# shellcheck shell=bash
# What each page's commands start with.
set -euxo pipefail

end_jobs() {
  for job in $(jobs -p); do
    kill "$job"
    wait "$job" || true
  done
}
trap end_jobs EXIT

export GIT_EDITOR=true EDITOR=true

# A reply of 4xx or 5xx fails the page.
curl() { command curl --fail-with-body --noproxy '*' "$@"; }
uuidgen() { cat /proc/sys/kernel/random/uuid; }

# Makes a run that `last` can name.
ran() { provost run "Fix the date parser" --budget 2 "$@"; }

# Runs a command that has to end with the given status.
exits() {
  local status=0
  "${@:2}" || status=$?
  test "$status" = "$1"
}

commit() { git add -A && git commit -qm "$1"; }

origin() {
  git clone -q --bare . "$TMPDIR/origin.git"
  git remote add origin "$TMPDIR/origin.git"
  git fetch -q
}

# A branch with work on it, checked out.
topic() {
  git switch -qc "$1"
  echo 'CLOSED = 2025' >>src/api/orders.py
  commit "Close in 2025"
}

configure() { printf '%s\n' "$@" >>"$PROVOST_HOME/config.toml"; }

serve() {
  export PROVOST_TOKEN=a-token-for-the-manual-0123456789 URL=http://$ADDRESS
  provost serve &
  curl -s --retry 20 --retry-delay 1 --retry-connrefused "$URL/health"
}
