# shellcheck shell=bash
# The PostgreSQL server, whose programs Debian keeps off the PATH. Gates start their own.

compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || need initdb postgresql
