"""Problems in poly's notation, and their translation to and from isl's objects."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import islpy as isl


@dataclass
class Access:
    kind: str
    iterators: list[str]
    domain: str
    subscripts: list[str]
    schedule: list[str]


# The accesses to one variable. For isl, the one at position 3 is the statement `S3`.
Problem = list[Access]


def parameters(problem: Problem) -> list[str]:
    names: set[str] = set()
    for access in problem:
        text = " ".join([access.domain, *access.subscripts, *access.schedule])
        names |= set(re.findall(r"v\d+", text)) - set(access.iterators)
    return sorted(names)


def listed(items: Sequence[str], name: str = "") -> str:
    return f"{name}[{', '.join(items)}]"


def braced(names: Sequence[str], tuples: str, condition: str = "true") -> str:
    return f"{listed(names)} -> {{ {tuples} : {condition.strip('{}')} }}"


def instance(problem: Problem, index: int) -> str:
    return listed(problem[index].iterators, f"S{index}")


def access_map(problem: Problem, index: int) -> isl.Map:
    access = problem[index]
    tuples = f"{instance(problem, index)} -> {listed(access.subscripts, 'A')}"
    return isl.Map(braced(parameters(problem), tuples, access.domain))


def union(parts: Sequence[str]) -> isl.UnionMap:
    result = isl.UnionMap("{ }")
    for part in parts:
        result = result.union(isl.UnionMap(part))
    return result


def schedule_map(problem: Problem) -> isl.UnionMap:
    names, depth = parameters(problem), max(len(access.schedule) for access in problem)
    times = [listed((access.schedule + ["0"] * depth)[:depth]) for access in problem]
    return union([braced(names, f"{instance(problem, index)} -> {time}") for index, time in enumerate(times)])


def schedule_tree(problem: Problem) -> isl.Schedule:
    """For schedules that alternate between a constant and an iterator."""
    names = parameters(problem)

    def sequence(indices: list[int], level: int) -> isl.Schedule:
        places = sorted({int(problem[index].schedule[level]) for index in indices})
        groups = [[i for i in indices if int(problem[i].schedule[level]) == place] for place in places]
        tree, *others = [band(group, level + 1) for group in groups]
        for other in others:
            tree = tree.sequence(other)
        return tree

    def band(indices: list[int], level: int) -> isl.Schedule:
        if level == len(problem[indices[0]].schedule):
            [index] = indices
            return isl.Schedule.from_domain(isl.UnionSet(braced(names, instance(problem, index))))
        times = union(
            [braced(names, f"{instance(problem, i)} -> [{problem[i].schedule[level]}]") for i in indices]
        )
        return sequence(indices, level + 1).insert_partial_schedule(isl.MultiUnionPwAff.from_union_map(times))

    return sequence(list(range(len(problem))), 0)


def affine_text(value: isl.Aff) -> str:
    """The numerator of an expression without parameters. Dimension 2 is `v2`."""
    value = value.scale_val(value.get_denominator_val())
    terms = [(value.get_constant_val(), "")]
    for index in range(value.dim(isl.dim_type.in_)):
        terms.append((value.get_coefficient_val(isl.dim_type.in_, index), f"*v{index}"))
    for index in range(value.dim(isl.dim_type.div)):
        factor, quotient = value.get_coefficient_val(isl.dim_type.div, index), value.get_div(index)
        if not factor.is_zero():
            terms.append((factor, f"*floor(({affine_text(quotient)})/{quotient.get_denominator_val()})"))
    return " + ".join(f"{factor}{name}" for factor, name in terms)


def set_text(points: isl.Set) -> str:
    def relation(constraint: isl.Constraint) -> str:
        return f"{affine_text(constraint.get_aff())} {'=' if constraint.is_equality() else '>='} 0"

    parts = points.compute_divs().get_basic_sets()
    return (
        " or ".join(" and ".join(map(relation, part.get_constraints())) or "true" for part in parts)
        or "false"
    )


def function_texts(function: isl.Map) -> list[str]:
    pieces: list[isl.MultiAff] = []
    isl.PwMultiAff.from_map(function).foreach_piece(lambda _, piece: pieces.append(piece))
    [values] = pieces
    return [affine_text(values.get_at(index)) for index in range(values.dim(isl.dim_type.out))]
