#!/usr/bin/env bash
# Times fortdiff, git diff and, if it is on PATH, difftastic on the Fortran of two commits.
# Needs hyperfine and GNU time.
set -euo pipefail
[ $# -ge 1 ] || { echo "usage: bench/trees.sh CLONE [COMMIT [COMMITS_APART]]" >&2; exit 2; }
clone=$1 new=${2:-HEAD} apart=${3:-400}
fortdiff=${FORTDIFF:-$(dirname "$(realpath "$0")")/../target/release/fortdiff}
old=$(git -C "$clone" rev-list --date-order --skip="$apart" -1 "$new")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
extract() {
  mkdir "$work/$1"
  git -C "$clone" archive "$2" -- ':(icase)*.f*90' | tar -x -C "$work/$1"
}
extract old "$old"
extract new "$new"
cd "$work"

# Each tool exits with 1 when the trees differ.
hyperfine --shell=none --ignore-failure --warmup 2 --runs 20 \
  -n "git diff" "git diff --no-index --no-ext-diff old new" \
  -n "fortdiff --no-analysis" "'$fortdiff' --no-analysis old new" \
  -n fortdiff "'$fortdiff' old new" 2>/dev/null
once() { command time -q -f "$1: %e s, %M KiB" "${@:2}" >/dev/null || true; }
once "fortdiff --no-analysis" "$fortdiff" --no-analysis old new
once fortdiff "$fortdiff" old new
if command -v difft >/dev/null; then once difftastic difft old new; fi
