# shellcheck shell=bash
# The shells that completions are tried in, and the tools for the .deb and its man pages.

need zsh zsh
need fish fish
need man man-db
need dpkg-shlibdeps dpkg-dev
