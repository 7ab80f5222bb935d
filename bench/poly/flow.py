"""Compares dataflow with isl: on isl's own tests, on real code and on random problems."""

import re
import sys
from textwrap import dedent

import islpy as isl

import clones
from driver import ask
from generator import Generator
from notation import (
    Access,
    Problem,
    access_map,
    braced,
    function_texts,
    listed,
    parameters,
    schedule_tree,
    set_text,
    union,
)
from verdicts import tally

# Must-dependences, all dependences, and the reads that must and that may have no source.
Answer = list[isl.UnionMap]

KINDS = {"sink": "read", "must_source": "must", "may_source": "may", "kill": "kill"}
ANSWERS = ["must_dependence", "may_dependence", "must_no_source", "may_no_source"]


def access_info(problem: Problem) -> isl.UnionAccessInfo:
    maps = {kind: isl.UnionMap("{ }") for kind in KINDS.values()}
    for index, access in enumerate(problem):
        maps[access.kind] = maps[access.kind].union(isl.UnionMap.from_map(access_map(problem, index)))
    info = isl.UnionAccessInfo.from_sink(maps["read"])
    return info.set_must_source(maps["must"]).set_may_source(maps["may"]).set_kill(maps["kill"])


def poly_answer(problem: Problem, statements: list[str]) -> Answer:
    names = parameters(problem)
    reads = [index for index, access in enumerate(problem) if access.kind == "read"]
    sources = [statement for statement, access in zip(statements, problem) if access.kind != "read"]
    parts: dict[str, list[str]] = {"must": [], "may": [], "must_lack_source": [], "may_lack_source": []}
    for index, flow in zip(reads, ask("flow", problem), strict=True):
        sink = listed(problem[index].iterators, statements[index])
        for key in ["must", "may"]:
            for source, condition, values in flow[key]:
                parts[key].append(braced(names, f"{sink} -> {listed(values, sources[source])}", condition))
        for key in ["must_lack_source", "may_lack_source"]:
            parts[key].append(braced(names, f"{sink} -> {listed(problem[index].subscripts, 'A')}", flow[key]))
    must, may, must_lack, may_lack = map(union, parts.values())
    return [must.reverse(), must.union(may).reverse(), must_lack, may_lack]


def are_equal(found: Answer, expected: Answer) -> bool:
    return all(a.is_equal(b) for a, b in zip(found, expected, strict=True))


def agrees(problem: Problem) -> bool:
    flow = access_info(problem).set_schedule(schedule_tree(problem)).compute_flow()
    expected = [getattr(flow, f"get_{name}")() for name in ANSWERS]
    return are_equal(poly_answer(problem, [f"S{index}" for index in range(len(problem))]), expected)


def maps_in(text: str) -> dict[str, isl.UnionMap]:
    return {key: isl.UnionMap(value) for key, value in re.findall(r'^(\w+): "?(\{.*\})', text, re.MULTILINE)}


def parts_of(maps: isl.UnionMap) -> list[isl.Map]:
    parts: list[isl.Map] = []
    maps.foreach_map(parts.append)
    return parts


def passes(question: str, answer: str) -> bool:
    """Runs one of isl's tests, each of which reads one array in one statement."""
    given, expected = maps_in(question), maps_in(answer)
    tree = question.partition("\nschedule:\n")[2]
    schedule = isl.Schedule(dedent(tree)).get_map() if tree else given["schedule_map"]
    # For isl, a must-source stays just that when it is also listed as something else.
    for key in given.keys() & {"may_source", "kill"}:
        given[key] = given[key].subtract(given.get("must_source", isl.UnionMap("{ }")))
    [sink] = parts_of(given["sink"])
    array = sink.get_tuple_name(isl.dim_type.out)

    # Some tests nest their tuples, so each statement gets a plain name.
    times = {f"S{index}": time for index, time in enumerate(parts_of(schedule))}
    renaming = isl.UnionMap("{ }")
    for name, time in times.items():
        plain = (
            isl.Set.universe(time.domain().get_space()).flatten_map().set_tuple_name(isl.dim_type.out, name)
        )
        renaming = renaming.union(isl.UnionMap.from_map(plain))

    problem, statements = [], []
    for key in filter(given.__contains__, KINDS):
        for access in parts_of(given[key].apply_domain(renaming)):
            if access.get_tuple_name(isl.dim_type.out) == array:
                statements.append(str(access.get_tuple_name(isl.dim_type.in_)))
                iterators = [f"v{index}" for index in range(access.dim(isl.dim_type.in_))]
                subscripts, time_texts = function_texts(access), function_texts(times[statements[-1]])
                problem.append(
                    Access(KINDS[key], iterators, set_text(access.domain()), subscripts, time_texts)
                )

    dependences = [expected[key].range_factor_domain().apply_range(renaming) for key in ANSWERS[:2]]
    unsourced = [expected[key].apply_range(isl.UnionMap(f"{{ {array}[] -> A[] }}")) for key in ANSWERS[2:]]
    renamed = [part.apply_domain(renaming) for part in dependences + unsourced]
    return are_equal(poly_answer(problem, statements), renamed)


def main(count: int) -> int:
    tests = clones.isl_flow_tests()
    differences = tally("isl's tests", tests, lambda name: passes(*tests[name]))
    for title, files in [("PolyBench", clones.polybench()), ("SCALE", clones.scale())]:
        differences += tally(title, [problem for file in files for problem in file if problem], agrees)
    return differences + tally("random", (Generator(seed).dataflow() for seed in range(count)), agrees)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 1000) > 0)
