lane: Code-Impl
description: Changes to code, with the usual toolchains and file utilities.
kpis: [linter_pass]

commands:
  allow: [
    # Scripts and binaries of the project, and what the agent builds.
    ./*, /tmp/*,
    # Files and text.
    "[", ag, ast-grep, awk, b2sum, base32, base64, basename, bat, bc, bunzip2, bzip2, cat, chmod, chown, cksum, cloc,
    cmp, codespell, column, comm, cp, csplit, cut, date, dd, df, diff, diff3, diffstat, dirname, dos2unix, du, echo, ed,
    egrep, envsubst, expand, expr, "false", fd, fdfind, fgrep, file, find, fmt, fold, gawk, grep, gunzip, gzip, head,
    hexdump, iconv, install, join, jq, less, ln, ls, mawk, md5sum, mkdir, mkfifo, mktemp, more, mv, nl, numfmt, od,
    openssl, paste, patch, pr, printf, pwd, readlink, realpath, rev, rg, rm, rmdir, sdiff, sed, seq, sha*sum, shuf,
    sort, split, sqlite3, stat, strings, sync, tac, tail, tar, tee, test, tokei, touch, tr, tree, "true", truncate,
    tsort, typos, unexpand, uniq, unix2dos, unlink, unzip, wc, xargs, xmllint, xxd, xz, yamllint, "yes", yq, zcat,
    zgrep, zip, zstd,
    # Processes and the machine.
    arch, clear, flock, free, fuser, getconf, getent, groups, hostname, hyperfine, id, kill, killall, locale,
    lsb_release, lscpu, lsof, netstat, nice, nohup, nproc, pgrep, pidof, pkill, printenv, ps, setsid, sleep, ss, stdbuf,
    stty, time, timeout, top, tput, tty, uname, uptime, whereis, which, whoami,
    # Git, and servers that the agent starts on the sandbox's own loopback.
    git, git-*, [curl, "**", "*localhost*", "*"], [curl, "**", "*127.0.0.1*", "*"],
    [wget, "**", "*localhost*", "*"], [wget, "**", "*127.0.0.1*", "*"],
    # Clients of the services that tests need.
    createdb, dropdb, mariadb, mongosh, mysql, pg_dump, pg_isready, pg_restore, psql, redis-cli,
    # Python.
    bandit, basedpyright, black, conda, coverage, django-admin, flake8, hatch, isort, mypy, nox, pdm, pip, pipenv, pipx,
    poetry, pre-commit, py.test, pyenv, pyflakes, pylint, pyrefly, pyright, pytest, python, pyupgrade, ruff,
    sphinx-build, tox, ty, uv, uvx, virtualenv,
    # Rust, Go and JavaScript.
    cargo, cargo-*, rustc, rustdoc, rustfmt, rustup, go, gofmt, gofumpt, goimports, golangci-lint, gopls, gotestsum,
    mage, mockgen, staticcheck, stringer, task,
    biome, bun, bunx, corepack, deno, eslint, jest, mocha, node, npm, npx, nx, oxlint, pnpm, pnpx, prettier, ts-node,
    tsc, tsx, turbo, vitest, yarn,
    # C and C++.
    ar, as, autoreconf, c++, cc, clang, clang++, clang-*, cmake, ctest, g++, gcc, gdb, just, ld, ldd, make, meson,
    ninja, nm, objdump, pkg-config, readelf, valgrind,
    # Other toolchains.
    actionlint, bats, bazel, bundle, cabal, composer, dart, dotnet, elixir, gem, ghc, gradle, java, javac, kotlinc,
    lua, mix, mvn, perl, php, protoc, prove, rake, rspec, rubocop, ruby, sbt, shellcheck, shfmt, stack, swift, zig,
  ]
