#!/usr/bin/env bash
# Times fortdiff on generated files of one size and of ten times that size. Needs GNU time.
set -euo pipefail
fortdiff=${FORTDIFF:-$(dirname "$(realpath "$0")")/../target/release/fortdiff}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Writes a subroutine with one statement for each number, as an awk expression of k gives it.
generate() { { echo "subroutine s(a, x)"; awk "{ k = \$1; print $1 }"; echo "end"; } >"$work/$2.f90"; }
for shape in distinct identical shuffled; do
  for size in 50000 500000; do
    case $shape in
      distinct)
        seq "$size" | generate '"a(" k ") = x + " k' old
        seq "$size" | generate '"a(" k ") = x " (k % 10 ? "+ " : "- ") k' new ;;
      identical)
        seq "$size" | generate '"x = x + 1"' old
        seq "$size" | generate '"x = x + " (k % 2 + 1)' new ;;
      shuffled)
        seq "$size" | generate '"a(" k ") = x + " k' old
        seq "$size" | generate "\"a(\" (k = k * 7919 % $size + 1) \") = x + \" k" new ;;
    esac
    command time -q -f "$shape, $size statements: %e s, %M KiB" "$fortdiff" "$work"/{old,new}.f90 >/dev/null || true
  done
done
