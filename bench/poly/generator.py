"""Seeded random problems. Parameters have no bounds, so enumeration could not check them."""

from collections.abc import Sequence
from random import Random

from notation import Access, Problem

ITERATORS = ["v0", "v1", "v2"]
PARAMETERS = ["v10", "v11"]
FACTORS = [0, 0, 0, 0, 0, 0, 1, 1, 1, -1, -1, -1, 2, -2, 3, -5]


class Generator(Random):
    def linear(self, names: Sequence[str], factors: Sequence[int] = FACTORS) -> str:
        terms = [(self.choice(factors), name) for name in names]
        parts = [f" {'-' if factor < 0 else '+'} {abs(factor)}*{name}" for factor, name in terms if factor]
        return str(self.randint(-4, 6)) + "".join(parts)

    def affine(self, names: Sequence[str]) -> str:
        if self.random() < 0.9:
            return self.linear(names)
        return f"{self.linear(names)} {self.choice('+-')} floor(({self.linear(names)})/{self.randint(2, 4)})"

    def constraint(self, names: Sequence[str]) -> str:
        stride = f"({self.linear(names)}) mod {self.randint(2, 4)} = 0"
        return self.choices([f"{self.affine(names)} >= 0", f"{self.affine(names)} = 0", stride], [8, 1, 1])[0]

    def formula(self, names: Sequence[str], most: int, bounded: Sequence[str] = ()) -> str:
        def conjunction() -> str:
            extra = [self.constraint(names) for _ in range(self.randint(0 if bounded else 1, most))]
            return " and ".join(self.bounds(bounded) + extra)

        return " or ".join(conjunction() for _ in range(self.choice([1, 1, 2])))

    def bounds(self, iterators: Sequence[str]) -> list[str]:
        """Those of a loop nest, which may be triangular."""
        bounds = []
        for depth, iterator in enumerate(iterators):
            low = self.choice(["0", "1", "-2", *iterators[:depth]])
            high = self.choice(["5", *PARAMETERS, *PARAMETERS, *iterators[:depth]])
            bounds.append(f"{low} <= {iterator} <= {high} + {self.randint(0, 2)}")
        return bounds

    def dataflow(self) -> Problem:
        """One read and up to three sources. No two instances run at the same time."""
        rank, problem = self.choice([0, 1, 1, 2]), []
        kinds = ["read", *self.choices(["must", "may", "kill"], [4, 1, 1], k=self.randint(1, 3))]
        for kind, place in zip(kinds, self.sample(range(len(kinds)), len(kinds))):
            iterators = ITERATORS[: self.choice([0, 1, 1, 2, 2])]
            schedule = []
            for iterator in iterators:
                schedule += [str(self.choice([0, 0, 0, 5])), self.choice(["", "", "", "-"]) + iterator]
            schedule.append(str(place + self.choice([-4, 1])))
            subscripts = [self.linear(iterators, [0, 0, 1, 1, 1, -1, 2]) for _ in range(rank)]
            domain = self.formula(iterators + PARAMETERS, 1, iterators)
            problem.append(Access(kind, iterators, domain, subscripts, schedule))
        return problem

    def statements(self) -> Problem:
        """Up to three, whose loops are fused, shifted, reversed, skewed, scaled or tiled."""
        problem = []
        for _ in range(self.choice([1, 1, 2, 3])):
            iterators = ITERATORS[: self.choice([1, 2, 2])]
            schedule = []
            for _ in range(3):
                one, other = self.choice(iterators), self.choice(iterators)
                usual = [one, one, "0", "1", f"{one} + 1", f"-{one}"]
                schedule.append(self.choice([*usual, f"{one} + {other}", f"floor(({one})/4)"]))
            problem.append(
                Access("must", iterators, self.formula(iterators + PARAMETERS, 1, iterators), [], schedule)
            )
        return problem
