//! Random problems, each with a model that evaluates it without the library.

use fortdiff_poly::{Affine, Budget, Point, Set, Unknown, Var};

pub fn budget() -> Budget {
    Budget::new(5_000_000)
}

pub fn set(text: &str) -> Set {
    text.parse().unwrap()
}

pub fn affine(text: &str) -> Affine {
    text.parse().unwrap()
}

pub fn affines(text: &str) -> Vec<Affine> {
    text.split_terminator(',').map(affine).collect()
}

/// One variable for each letter.
pub fn vars(letters: &str) -> Vec<Var> {
    letters.chars().map(|letter| letter.to_string().parse().unwrap()).collect()
}

/// Runs `check` with each of `count` seeds, and names the seed that fails.
pub fn for_seeds(count: u64, check: impl Fn(&mut Random)) {
    for_most_seeds(count, |random| {
        check(random);
        Ok(())
    });
}

/// For hard problems, of which one in a hundred may stay unknown.
pub fn for_most_seeds(count: u64, check: impl Fn(&mut Random) -> Result<(), Unknown>) {
    struct Case(u64);
    impl Drop for Case {
        fn drop(&mut self) {
            if std::thread::panicking() {
                eprintln!("failed with seed {}", self.0);
            }
        }
    }
    let scale = std::env::var("POLY_TEST_SCALE").map_or(1, |scale| scale.parse().unwrap());
    let run = |case: Case| check(&mut Random(case.0)).err().map(|reason| (case.0, reason));
    let unknown: Vec<_> = (0..count * scale).map(Case).filter_map(run).collect();
    println!("unknown: {unknown:?}");
    assert!(unknown.len() as u64 <= count * scale / 100);
}

/// All points with each of `vars` in `-reach..=reach`, in lexicographic order.
pub fn grid(vars: &[Var], reach: i64) -> Vec<Point> {
    extensions(&Point::new(), vars, reach)
}

pub fn extensions(point: &Point, vars: &[Var], reach: i64) -> Vec<Point> {
    let Some((&first, rest)) = vars.split_first() else { return vec![point.clone()] };
    let with = |value| point.clone().into_iter().chain([(first, value)]).collect();
    (-reach..=reach).flat_map(|value| extensions(&with(value), rest, reach)).collect()
}

pub fn values(expressions: &[Affine], point: &Point) -> Vec<i64> {
    expressions.iter().map(|expression| expression.eval(point).unwrap()).collect()
}

#[derive(Clone, Debug)]
pub struct Sum {
    constant: i64,
    terms: Vec<(i64, Var)>,
    floors: Vec<(i64, Sum, i64)>,
}

impl Sum {
    pub fn eval(&self, point: &Point) -> i64 {
        let terms = self.terms.iter().map(|(factor, var)| factor * point[var]);
        let floors =
            self.floors.iter().map(|(factor, sum, divisor)| factor * sum.eval(point).div_euclid(*divisor));
        self.constant + terms.chain(floors).sum::<i64>()
    }

    pub fn affine(&self) -> Affine {
        let terms = self.terms.iter().map(|&(factor, var)| Affine::var(var).times(factor));
        let floors = self.floors.iter().map(|(factor, sum, d)| sum.affine().floor_div(*d)?.times(*factor));
        terms
            .chain(floors)
            .fold(Affine::constant(self.constant), |sum, term| sum.plus(&term.unwrap()).unwrap())
    }
}

#[derive(Clone, Debug)]
enum Condition {
    NonNegative(Sum),
    Zero(Sum),
    Multiple(Sum, i64),
    Within(Var, i64),
}

#[derive(Clone, Debug)]
pub struct Formula(Vec<Vec<Condition>>);

impl Formula {
    pub fn holds(&self, point: &Point) -> bool {
        let holds = |condition: &Condition| match condition {
            Condition::NonNegative(sum) => sum.eval(point) >= 0,
            Condition::Zero(sum) => sum.eval(point) == 0,
            Condition::Multiple(sum, divisor) => sum.eval(point) % divisor == 0,
            Condition::Within(var, reach) => point[var].abs() <= *reach,
        };
        self.0.iter().any(|conjunction| conjunction.iter().all(holds))
    }

    pub fn set(&self) -> Set {
        let zero = Affine::constant(0);
        let part = |condition: &Condition| match condition {
            Condition::NonNegative(sum) => Set::le(&zero, &sum.affine()).unwrap(),
            Condition::Zero(sum) => Set::equal(&zero, &sum.affine()).unwrap(),
            Condition::Multiple(sum, divisor) => Set::divisible(&sum.affine(), *divisor).unwrap(),
            Condition::Within(var, reach) => set(&format!("-{reach} <= {var} <= {reach}")),
        };
        let all = |conjunction: &Vec<Condition>| {
            conjunction
                .iter()
                .fold(Set::universe(), |all, next| all.intersect(&part(next), &budget()).unwrap())
        };
        self.0.iter().fold(Set::empty(), |any, next| any.union(&all(next)))
    }

    /// Keeps each of `vars` in `-reach..=reach`, so that enumeration is complete.
    pub fn boxed(mut self, vars: &[Var], reach: i64) -> Formula {
        for conjunction in &mut self.0 {
            conjunction.extend(vars.iter().map(|&var| Condition::Within(var, reach)));
        }
        self
    }
}

/// SplitMix64.
pub struct Random(u64);

impl Random {
    pub fn new(seed: u64) -> Random {
        Random(seed)
    }

    pub fn between(&mut self, low: i64, high: i64) -> i64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        low + ((mixed ^ (mixed >> 31)) % (high - low + 1) as u64) as i64
    }

    pub fn one_in(&mut self, count: i64) -> bool {
        self.between(1, count) == 1
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.between(0, choices.len() as i64 - 1) as usize].clone()
    }

    pub fn linear(&mut self, vars: &[Var], factors: &[i64]) -> Sum {
        let terms = vars.iter().map(|&var| (self.pick(factors), var)).collect();
        Sum { constant: self.between(-3, 4), terms, floors: Vec::new() }
    }

    pub fn sum(&mut self, vars: &[Var]) -> Sum {
        let mut sum = self.linear(vars, &[0, 0, 0, 0, 0, 1, 1, 1, -1, -1, -1, 2, -2, 3, -4]);
        if self.one_in(7) {
            sum.floors.push((self.pick(&[1, -1, 2, -2, 3]), self.sum(vars), self.between(2, 4)));
        }
        sum
    }

    pub fn formula(&mut self, vars: &[Var], disjuncts: i64, conditions: i64) -> Formula {
        let mut conjunctions = vec![Vec::new(); self.between(1, disjuncts) as usize];
        for conjunction in &mut conjunctions {
            for _ in 0..self.between(1, conditions) {
                conjunction.push(match self.between(0, 9) {
                    0 => Condition::Zero(self.sum(vars)),
                    1 => Condition::Multiple(self.sum(vars), self.between(2, 4)),
                    _ => Condition::NonNegative(self.sum(vars)),
                });
            }
        }
        Formula(conjunctions)
    }

    /// Thin slabs with large coefficients, which often have rational points and no integer one.
    pub fn slabs(&mut self, vars: &[Var]) -> Formula {
        let mut conditions = Vec::new();
        for _ in 0..self.between(2, 3) {
            let above = self.linear(vars, &[-13, -11, -7, -5, -3, 2, 4, 7, 9, 12]);
            let terms =
                above.terms.iter().map(|&(factor, var)| (self.between(0, 5) / 5 - factor, var)).collect();
            let below = Sum { constant: self.between(0, 4) - above.constant, terms, floors: Vec::new() };
            conditions.extend([Condition::NonNegative(above), Condition::NonNegative(below)]);
        }
        Formula(vec![conditions])
    }
}
