#!/usr/bin/env bash
# Times each analysis on a generated subroutine, and on one of ten times the size. Needs GNU time.
set -euo pipefail
fortdiff=${FORTDIFF:-$(dirname "$(realpath "$0")")/../target/release/fortdiff}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Prints a subroutine: a head, a piece for each @ from 1 to a count, and a tail.
subroutine() {
  printf '%b\n' 'subroutine s(n, m, a, b)\ninteger :: step\nreal :: a(n, n, m), b(n, n, m)' "$2"
  for ((at = 1; at <= $1; at++)); do printf '%b\n' "${3//@/$at}"; done
  printf '%b\n' "$4" end
}
measure() {
  for count in "$2" $((10 * $2)); do
    subroutine "$count" "$3" "$4" "$6" >"$work/old.f90"
    subroutine "$count" "$3" "$5" "$6" >"$work/new.f90"
    label="$1, $(wc -l <"$work/new.f90") lines"
    command time -q -f "$label, compare: %e s, %M KiB" "$fortdiff" "$work"/{old,new}.f90 -o "$work/out" || true
    head -n 1 "$work/out" | awk -v findings="$(grep -cE '^  (error|warning)' "$work/out")" \
      '{ print "  " $NF ", " findings " alarms" }'
    command time -q -f "$label, analyze: %e s, %M KiB" "$fortdiff" analyze "$work/new.f90" -o "$work/out" || true
  done
}

nest='do j = 1, n\ndo i = 1, n' ends='end do\nend do' copy='a(i, j, @) = b(i, j, @)'
parallel="!\$omp parallel do" kernel="!\$acc kernels\na(:, :, @) = b(:, :, @)\n!\$acc end kernels"
measure "races, many loops" 200 "" "$nest\n$copy\n$ends" "$parallel\n$nest\nt = b(i, j, @)\na(i, j, @) = t\n$ends" ""
measure "races, one loop" 1000 "$parallel\n$nest" "$copy" "$copy + a(i, j, @ + 1)" "$ends"
measure "proofs" 200 "" "$nest\n$copy\n$ends" "do i = 1, n\ndo j = 1, n\n$copy\n$ends" ""
measure "transfers" 250 "!\$acc data copy(a, b)\ndo step = 1, n" "$kernel" \
  "!\$acc update device(b(:, :, @))\n$kernel" "end do\n!\$acc end data"
