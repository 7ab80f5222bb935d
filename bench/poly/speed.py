"""Measures the CPU time of poly and isl on dependence problems from PolyBench and SCALE.

Reading a problem is not timed for either. isl also gets its schedules and orders ready-made, and the
cost of calling it from Python is measured on empty maps and taken off.
"""

import gc
from collections.abc import Callable
from functools import partial
from time import thread_time

import islpy as isl

import clones
from driver import ask
from flow import access_info
from notation import Problem, access_map, braced, listed, parameters, schedule_map, schedule_tree

ROUNDS = 5

# A write, the reverse of another access, and for each shared loop the pairs that it would carry.
Pair = tuple[isl.Map, isl.Map, list[isl.Map]]


def pairs_of(problem: Problem) -> list[Pair]:
    maps, names, pairs = (
        [access_map(problem, index) for index in range(len(problem))],
        parameters(problem),
        [],
    )
    for first, write in enumerate(problem):
        for second, other in enumerate(problem if write.kind != "read" else []):
            twins = [f"t{name}" for name in other.iterators]
            tuples = f"{listed(write.iterators, f'S{first}')} -> {listed(twins, f'S{second}')}"
            tied: list[str] = []
            orders = []
            for own, theirs, time in zip(write.iterators, other.iterators, write.schedule[1::2]):
                if own != theirs:
                    break
                later = time.replace(own, f"t{own}")
                orders.append(isl.Map(braced(names, tuples, " and ".join([*tied, f"{time} < {later}"]))))
                tied.append(f"{time} = {later}")
            if orders:
                pairs.append((maps[first], maps[second].reverse(), orders))
    return pairs


def carried(pairs: list[Pair]) -> int:
    count = 0
    for write, other, orders in pairs:
        conflicts = write.apply_range(other)
        for order in orders:
            count += not conflicts.intersect(order).is_empty()
    return count


def witness(pairs: list[Pair]) -> int:
    count = 0
    for write, other, orders in pairs:
        conflicts = write.apply_range(other)
        for order in orders:
            count += not conflicts.intersect(order).sample().plain_is_empty()
    return count


def flows(infos: list[isl.UnionAccessInfo]) -> None:
    for info in infos:
        info.compute_flow()


def seconds(run: Callable[[], object]) -> float:
    start = thread_time()
    run()
    return thread_time() - start


def race(
    workload: str, problems: list[Problem], rivals: list[Callable[[], object]]
) -> tuple[float, list[float]]:
    """The best times of poly and of each rival. They take turns, so a busy spell slows all alike."""
    rounds = [[ask("time", workload, problems)["seconds"], *map(seconds, rivals)] for _ in range(ROUNDS)]
    ours, *theirs = map(min, zip(*rounds))
    return ours, theirs


def report(title: str, ours: float, theirs: float) -> None:
    print(
        f"  {title}: poly {1000 * ours:.2f} ms, isl {1000 * theirs:.1f} ms, ratio {theirs / ours:.1f}",
        flush=True,
    )


def measure(title: str, files: list[list[Problem | None]], step: int) -> None:
    affine = [problem for file in files for problem in file if problem]
    problems = affine[::step]
    print(f"{title}: {len(problems)} of {len(affine)} affine problems, among {sum(map(len, files))} in all")
    pairs = [pair for problem in problems for pair in pairs_of(problem)]
    empty = isl.Map("{ [] -> [] : false }")
    idle = [(empty, empty, [empty] * len(orders)) for _, _, orders in pairs]
    for run in [carried, witness]:
        found = run(pairs)
        assert found == ask("time", run.__name__, problems)["count"], "the libraries disagree"
        ours, (theirs, calls) = race(run.__name__, problems, [partial(run, pairs), partial(run, idle)])
        report(
            f"{run.__name__}, {found} of {sum(len(pair[2]) for pair in pairs)} tests", ours, theirs - calls
        )

    by_tree = [access_info(problem).set_schedule(schedule_tree(problem)) for problem in problems]
    by_map = [access_info(problem).set_schedule_map(schedule_map(problem)) for problem in problems]
    ours, (tree, flat) = race("flow", problems, [partial(flows, by_tree), partial(flows, by_map)])
    reads = ask("time", "flow", problems)["count"]
    report(f"flow of {reads} reads, isl with schedule trees", ours, tree)
    report(f"flow of {reads} reads, isl with schedule maps", ours, flat)


if __name__ == "__main__":
    gc.disable()
    measure("PolyBench", clones.polybench(), step=1)
    measure("SCALE", clones.scale(), step=10)
