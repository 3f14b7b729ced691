# shellcheck shell=bash
# codegraph, which `scripts/bench index` measures beside Provost. No test needs it.

need node nodejs
need npm npm

fetch() {
  npm install --loglevel=error --global --prefix . --no-audit --no-fund --ignore-scripts \
    @colbymchenry/codegraph@1.6.1

  # npm's entry starts a second Node, whose time would be charged to codegraph.
  local program=(lib/node_modules/@*/codegraph/node_modules/@*/codegraph-*/bin/codegraph)
  ln -sf "../${program[0]}" bin/codegraph
}
