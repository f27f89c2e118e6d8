#!/bin/sh
# Runs this Iron bundle. With no command, it runs every test and bench. See `./iron --help`.
needed="@SYSTEM@"
found=$(command -p uname -sm)
if [ "$found" != "$needed" ]; then
  echo "error: this bundle is for $needed, and this machine is $found" >&2
  exit 2
fi

script=$(command -p readlink -f -- "$0")
bundle=${script%/*}
damaged() {
  echo "error: the bundle in $bundle is damaged: $1. Copy or build it again." >&2
  exit 2
}
# lib/iron checks every file, but could not start if it or a library were cut short.
whole() {
  [ -f "$bundle/$1" ] || damaged "$1 is missing"
  bytes=$(command -p wc -c < "$bundle/$1")
  [ "$bytes" -eq "$2" ] || damaged "$1 has $bytes bytes, and not $2"
}
@CHECKS@
[ -x "$bundle/lib/iron" ] || damaged "lib/iron is not executable"

export LD_LIBRARY_PATH="\$ORIGIN${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
exec "$bundle/lib/iron" "$@"
