use fortdiff_poly::{Piecewise, Point, Var};

use crate::random::{Random, affine, budget, for_seeds, grid, vars};

type Model = Box<dyn Fn(&Point) -> i64>;

/// A tree of operations, and the same in machine arithmetic.
pub fn piecewise(random: &mut Random, vars: &[Var], depth: u32) -> (Piecewise, Model) {
    if depth == 0 || random.one_in(4) {
        let sum = random.sum(vars);
        return (sum.affine().into(), Box::new(move |p| sum.eval(p)));
    }
    let ((a, f), (b, g)) = (piecewise(random, vars, depth - 1), piecewise(random, vars, depth - 1));
    let (d, budget) = (random.pick(&[-3, -2, -1, 1, 2, 3, 4]), &budget());
    let (result, model): (_, Model) = match random.between(0, 7) {
        0 => (a.plus(&b, budget), Box::new(move |p| f(p) + g(p))),
        1 => (a.minus(&b, budget), Box::new(move |p| f(p) - g(p))),
        2 => (a.min(&b, budget), Box::new(move |p| f(p).min(g(p)))),
        3 => (a.max(&b, budget), Box::new(move |p| f(p).max(g(p)))),
        4 => (a.times(d), Box::new(move |p| f(p) * d)),
        5 => (a.trunc_div(d, budget), Box::new(move |p| f(p) / d)),
        6 => (a.trunc_rem(d, budget), Box::new(move |p| f(p) % d)),
        _ => (a.floor_rem(d, budget), Box::new(move |p| (f(p) % d + d) % d)),
    };
    (result.unwrap(), model)
}

#[test]
fn affine_arithmetic_and_substitution() {
    let (vars, points) = (vars("ij"), grid(&vars("ij"), 4));
    for_seeds(400, |random| {
        let (sum, first, second) = (random.sum(&vars), random.sum(&vars), random.sum(&vars));
        let divisor = random.between(1, 6);
        let replacement = |var| Some(if var == vars[0] { first.affine() } else { second.affine() });
        let result = sum.affine().floor_div(divisor).unwrap().substitute(&replacement).unwrap();
        let formula = random.formula(&vars, 2, 3);
        let preimage = formula.set().substitute(&replacement).unwrap();
        assert_eq!(affine(&result.to_string()), result);
        for point in &points {
            let image = Point::from([(vars[0], first.eval(point)), (vars[1], second.eval(point))]);
            assert_eq!(result.eval(point), Some(sum.eval(&image).div_euclid(divisor)));
            assert_eq!(preimage.contains(point), Ok(formula.holds(&image)));
        }
    });
}

#[test]
fn piecewise_arithmetic_and_comparison() {
    let (vars, points) = (vars("ij"), grid(&vars("ij"), 4));
    for_seeds(200, |random| {
        let ((a, f), (b, g)) = (piecewise(random, &vars, 2), piecewise(random, &vars, 1));
        let sets =
            [a.le_set(&b, &budget()), a.lt_set(&b, &budget()), a.eq_set(&b, &budget())].map(Result::unwrap);
        let swapped = a.substitute(&|var| Some(vars[usize::from(var == vars[0])].into())).unwrap();
        for point in &points {
            let (x, y) = (f(point), g(point));
            assert_eq!(a.eval(point), Some(x));
            assert_eq!(a.pieces().filter(|piece| piece.0.contains(point).unwrap()).count(), 1);
            assert_eq!(sets.each_ref().map(|set| set.contains(point).unwrap()), [x <= y, x < y, x == y]);
            assert_eq!(
                swapped.eval(&vars.iter().rev().copied().zip(point.values().copied()).collect()),
                Some(x)
            );
        }
    });
}
