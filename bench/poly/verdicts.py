"""Counts how often the two libraries agree."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import TypeVar

import islpy as isl

from driver import Unknown

Case = TypeVar("Case")

# A few problems would keep isl busy for minutes.
ISL_OPERATIONS = 3_000_000


def is_isl_exhausted() -> bool:
    """The error itself may name a consequence, such as bad syntax."""
    try:
        isl.Set("{ [0] }")
    except isl.Error:
        return True
    return False


def tally(title: str, cases: Iterable[Case], agrees: Callable[[Case], bool]) -> int:
    """Prints one line of counts and each case that differs, and returns the number of those."""
    counts: Counter[str] = Counter()
    context = isl.DEFAULT_CONTEXT
    context.set_max_operations(ISL_OPERATIONS)
    for case in cases:
        context.reset_operations()
        try:
            verdict = "agree" if agrees(case) else "differ"
        except Unknown as reason:
            verdict = f"unknown to poly ({reason})"
        except isl.Error:
            if not is_isl_exhausted():
                raise
            verdict = "too long for isl"
        if verdict == "differ":
            print(f"{title}: differs on {case}")
        counts[verdict] += 1
    context.set_max_operations(0)
    print(
        f"{title}: " + ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common()), flush=True
    )
    return counts["differ"]
