"""Compares set operations and lexicographic optima with isl on random problems."""

import sys
from collections.abc import Callable
from functools import partial

import islpy as isl

from driver import ask
from generator import ITERATORS, PARAMETERS, Generator
from notation import braced, listed
from verdicts import tally

NAMES = ITERATORS + PARAMETERS


def points(formula: str) -> isl.Set:
    return isl.Set(braced([], listed(NAMES), formula))


def intersect(random: Generator) -> bool:
    a, b = random.formula(NAMES, 4), random.formula(NAMES, 4)
    return points(ask("intersect", a, b)).is_equal(points(a).intersect(points(b)))


def subtract(random: Generator) -> bool:
    a, b = random.formula(NAMES, 4), random.formula(NAMES, 3)
    return points(ask("subtract", a, b)).is_equal(points(a).subtract(points(b)))


def gist(random: Generator) -> bool:
    a, context = random.formula(NAMES, 4), random.formula(NAMES, 4)
    return (
        points(ask("gist", a, context))
        .intersect(points(context))
        .is_equal(points(a).intersect(points(context)))
    )


def coalesce(random: Generator) -> bool:
    a, b = random.formula(NAMES, 3), random.formula(NAMES, 2)
    pieces = " or ".join(ask(operation, a, b).strip("{}") for operation in ["subtract", "intersect"])
    return points(ask("coalesce", pieces)).is_equal(points(a))


def is_subset(random: Generator) -> bool:
    a, b = random.formula(NAMES, 8), random.formula(NAMES, 1)
    return bool(ask("is_subset", a, b)) == points(a).is_subset(points(b))


def is_empty(random: Generator) -> bool:
    a = random.formula(NAMES, 12)
    return bool(ask("is_empty", a)) == points(a).is_empty()


def sample(random: Generator) -> bool:
    a = random.formula(NAMES, 10)
    point = ask("sample", a)
    if point is None:
        return points(a).is_empty()
    return points(" and ".join(["true", *(f"{name} = {value}" for name, value in point)])).is_subset(
        points(a)
    )


def range_of(random: Generator) -> bool:
    a, value = random.formula(NAMES, 6, ITERATORS), random.linear(ITERATORS)
    objective = isl.Aff(f"{{ {listed(NAMES)} -> [({value})] }}")
    parts = [part.to_set() for part in points(a).get_basic_sets() if not part.is_empty()]
    if not parts:
        return ask("range_of", a, value) is None
    lows, highs = [part.min_val(objective) for part in parts], [part.max_val(objective) for part in parts]
    low = min(end.to_python() for end in lows) if all(end.is_int() for end in lows) else None
    high = max(end.to_python() for end in highs) if all(end.is_int() for end in highs) else None
    return bool(ask("range_of", a, value) == [low, high])


def project_out(random: Generator) -> bool:
    a, count = random.formula(NAMES, 5), random.randint(1, 3)
    expected = points(a).eliminate(isl.dim_type.set, 0, count)
    return points(ask("project_out", a, NAMES[:count])).is_equal(expected)


def optimum(operation: str, random: Generator) -> bool:
    over = ITERATORS[: random.randint(1, 3)]
    a = random.formula(over + PARAMETERS, 2, over)
    found = isl.Set(braced(PARAMETERS, listed(over), "false"))
    for domain, values in ask(operation, a, over):
        found = found.union(isl.Set(braced(PARAMETERS, listed(values), domain)))
    return found.is_equal(getattr(isl.Set(braced(PARAMETERS, listed(over), a)), operation)())


def with_seed(check: Callable[[Generator], bool], seed: int) -> bool:
    return check(Generator(seed))


def main(count: int) -> int:
    operations = [intersect, subtract, gist, coalesce, is_subset, is_empty, sample, range_of, project_out]
    checks: dict[str, Callable[[Generator], bool]] = {check.__name__: check for check in operations}
    checks |= {name: partial(optimum, name) for name in ["lexmin", "lexmax"]}
    return sum(tally(name, range(count), partial(with_seed, check)) for name, check in checks.items())


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 1000) > 0)
