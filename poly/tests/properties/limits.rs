//! Overflow and a small budget give `Unknown`, never a panic or a wrong answer.

use fortdiff_poly::{Affine, Budget, Piecewise, Set, Unknown};

use crate::random::{Random, affine, budget, for_seeds, set, vars};

#[test]
fn a_small_budget_gives_the_same_answer_or_none() {
    for_seeds(60, |random| {
        let set = random.formula(&vars("ijn"), 2, 4).boxed(&vars("ij"), 9).set();
        let whole = budget();
        let expected = set.lexmin(&vars("ij"), &whole);
        let needed = budget().left() - whole.left();
        assert_eq!(set.lexmin(&vars("ij"), &Budget::new(needed)), expected);
        for units in [0, needed / 2, needed.saturating_sub(1)].into_iter().filter(|&units| units < needed) {
            assert_eq!(set.lexmin(&vars("ij"), &Budget::new(units)), Err(Unknown::Budget));
        }
    });
}

#[test]
fn an_exponential_problem_runs_out_of_budget() {
    let holes: Vec<String> = (0..40).map(|k| format!("v{} = 0 and v{} = 0", 2 * k, 2 * k + 1)).collect();
    assert_eq!(set(&holes.join(" or ")).complement(&Budget::new(200_000)), Err(Unknown::Budget));
}

#[test]
fn bad_arithmetic_is_an_overflow() {
    assert_eq!(affine("2i").times(i64::MAX), Err(Unknown::Overflow));
    assert_eq!(Affine::constant(i64::MIN).times(-1), Err(Unknown::Overflow));
    assert_eq!(affine("i").floor_div(0), Err(Unknown::Overflow));
    assert_eq!(Piecewise::from(affine("i")).trunc_rem(0, &budget()), Err(Unknown::Overflow));
    let nested =
        (0..1000).try_fold(affine("i"), |sum, _| sum.times(2)?.plus(&affine("j"))?.floor_div(5)?.plus(&sum));
    assert_eq!(nested, Err(Unknown::Overflow));
}

fn extreme(random: &mut Random) -> i64 {
    let large =
        random.pick(&[i64::MAX, i64::MAX - 1, i64::MIN, -i64::MAX, 1 << 62, -(1 << 31), 3_037_000_499]);
    if random.one_in(4) { large } else { random.between(-3, 3) }
}

fn extreme_affine(random: &mut Random) -> Result<Affine, Unknown> {
    let mut sum = Affine::constant(extreme(random));
    for var in vars("ijn") {
        sum = sum.plus(&Affine::var(var).times(extreme(random))?)?;
    }
    if random.one_in(4) { sum.floor_div(extreme(random))?.times(extreme(random)) } else { Ok(sum) }
}

#[test]
fn extreme_numbers_give_consistent_answers_or_none() {
    for_seeds(1500, |random| {
        let budget = || Budget::new(3_000);
        let mut whole = Set::universe();
        for _ in 0..4 {
            let Ok(value) = extreme_affine(random) else { continue };
            let part = match random.between(0, 4) {
                0 => Set::divisible(&value, extreme(random)),
                1 => Set::equal(&value, &Affine::constant(extreme(random))),
                _ => Set::le(&value, &Affine::constant(extreme(random))),
            };
            whole = part.and_then(|part| whole.intersect(&part, &budget())).unwrap_or(whole);
        }
        let supersets = [
            whole.project_out(&vars("ij"), &budget()),
            whole.affine_hull(&budget()),
            whole.complement(&budget()).and_then(|rest| rest.complement(&budget())?.coalesce(&budget())),
            whole
                .lexmax(&vars("ij"), &budget())
                .map(|pieces| pieces.iter().fold(Set::empty(), |all, p| all.union(&p.0))),
        ];
        let Ok(Some(point)) = whole.sample(&budget()) else { return };
        for superset in supersets.iter().flatten().chain([&whole]) {
            assert_ne!(superset.contains(&point), Ok(false), "{superset} from {whole}");
        }
        assert_ne!(whole.range_of(&affine("i - j"), &budget()), Ok(None));
    });
}
