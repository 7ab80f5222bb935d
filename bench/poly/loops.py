"""Compiles the loops that poly and isl generate, and compares what they visit and how long they are."""

import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import islpy as isl

import clones
from driver import Unknown, ask
from generator import Generator
from notation import Problem, access_map, parameters, schedule_map
from verdicts import tally

PARAMETER_VALUES = [-3, 0, 1, 4, 9]

# The order of the visits goes into a hash, since printing them all would take longer than the rest.
HARNESS = """
#include <stdio.h>
static unsigned long long hash, visits;
static void visit(int *numbers, int count) {
  for (visits++; count--; hash ^= hash >> 29) hash = (hash + *numbers++ + 1) * 0x9e3779b97f4a7c15;
}
#define VISIT(...) visit((int[]){__VA_ARGS__}, sizeof((int[]){__VA_ARGS__}) / sizeof(int))
"""


def isl_loops(problem: Problem) -> str:
    # poly breaks ties by statement and then by iterators; isl leaves them open.
    depth = max(len(statement.schedule) for statement in problem)
    total = [
        replace(
            statement,
            schedule=[*(statement.schedule + ["0"] * depth)[:depth], str(index), *statement.iterators],
        )
        for index, statement in enumerate(problem)
    ]
    domain = isl.UnionSet("{ }")
    for index in range(len(problem)):
        domain = domain.union(isl.UnionSet.from_set(access_map(problem, index).domain()))
    build = isl.AstBuild.from_context(isl.Set("{ : }"))
    return build.node_from_schedule_map(schedule_map(total).intersect_domain(domain)).to_C_str()


def traces(programs: list[tuple[list[str], str]]) -> list[str]:
    """For each list of parameters and code, the number and the hash of its visits at all values."""
    values = ", ".join(map(str, PARAMETER_VALUES))
    lines = [HARNESS, ask("prelude", None), f"static const int values[] = {{{values}}};"]
    for index, (names, code) in enumerate(programs):
        heads = [f"for (int i{name} = 0; i{name} < {len(PARAMETER_VALUES)}; i{name}++)" for name in names]
        settings = [f"int {name} = values[i{name}]; hash = 3*hash + 1;" for name in names]
        body = re.sub(r"\bS(\d+)\(", r"VISIT(\1, ", code)
        lines += [f"static void run{index}(void) {{", *heads, "{", *settings, body, "}}"]
    report = 'printf("%llu %llx\\n", visits, hash); visits = hash = 0;'
    lines += ["int main(void) {", *(f"run{index}(); {report}" for index in range(len(programs))), "}"]
    with TemporaryDirectory() as folder:
        program = Path(folder, "loops")
        subprocess.run(["gcc", "-x", "c", "-", "-o", program], input="\n".join(lines), text=True, check=True)
        return subprocess.check_output([program], text=True).splitlines()


def tokens(code: str) -> int:
    # One prints `i++` and braces around every body, the other `i += 1` and only the braces it needs.
    return len(re.findall(r"\w+|[-+<>=&|]+|[^\s{}]", code.replace("+= 1)", "++)")))


def compare(title: str, problems: list[Problem]) -> int:
    programs = []
    for problem in problems:
        try:
            programs.append((problem, ask("loops", problem), isl_loops(problem)))
        except Unknown as reason:
            print(f"{title}: unknown to poly ({reason}): {problem}")
    seen = traces([(parameters(problem), code) for problem, *codes in programs for code in codes])
    differences = tally(title, range(len(programs)), lambda index: seen[2 * index] == seen[2 * index + 1])
    sizes = [(tokens(ours), tokens(theirs)) for _, ours, theirs in programs if tokens(theirs)]
    print(
        f"  {sum(int(line.split()[0]) for line in seen[::2])} visits;"
        f" {sum(size[0] for size in sizes)} tokens against isl's {sum(size[1] for size in sizes)},"
        f" median ratio {median(ours / theirs for ours, theirs in sizes):.2f},"
        f" longer in {sum(ours > theirs for ours, theirs in sizes)}"
    )
    return differences


def tiled(problem: Problem) -> Problem:
    """Tiles the two outer loops of each nest, whether or not that is legal."""
    result = []
    for statement in problem:
        place, *inner = statement.schedule
        tiles = [f"floor(({time})/4)" for time in inner[::2]]
        result.append(replace(statement, schedule=[place, *(tiles + ["0", "0"])[:2], *inner]))
    return result


def main(count: int) -> int:
    kernels = [
        [access for problem in kernel for access in problem or [] if access.kind != "read"]
        for kernel in clones.polybench()
    ]
    kernels = [kernel for kernel in kernels if kernel]
    return (
        compare("PolyBench", kernels)
        + compare("PolyBench, tiled", [tiled(kernel) for kernel in kernels])
        + compare("random", [Generator(seed).statements() for seed in range(count)])
    )


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 300) > 0)
