use fortdiff_poly::{Accuracy, Affine, Approximation, Map, Point, Set, Var};

use crate::random::{
    Formula, Random, budget, extensions, for_most_seeds, for_seeds, grid, set, values, vars,
};

const REACH: i64 = 3;

fn assert_points(set: &Set, points: &[Point], expected: impl Fn(&Point) -> bool) {
    for point in points {
        assert_eq!(set.contains(point).unwrap(), expected(point), "{set} at {point:?}");
    }
}

/// A formula over `free` and `bounded`, of which only the latter are kept within reach.
fn boxed(random: &mut Random, free: &[Var], bounded: &[Var]) -> Formula {
    random.formula(&[free, bounded].concat(), 2, 4).boxed(bounded, REACH)
}

#[test]
fn boolean_operations() {
    let (vars, points) = (vars("ijk"), grid(&vars("ijk"), REACH));
    for_seeds(150, |random| {
        let (a, b) = (random.formula(&vars, 3, 3), random.formula(&vars, 2, 3));
        let (first, second) = (a.set(), b.set());
        assert_points(&first, &points, |p| a.holds(p));
        assert_points(&first.union(&second), &points, |p| a.holds(p) || b.holds(p));
        assert_points(&first.intersect(&second, &budget()).unwrap(), &points, |p| a.holds(p) && b.holds(p));
        assert_points(&first.subtract(&second, &budget()).unwrap(), &points, |p| a.holds(p) && !b.holds(p));
        assert_points(&second.complement(&budget()).unwrap(), &points, |p| !b.holds(p));
        let parts: Vec<Set> = first.without_overlaps(&budget()).unwrap().disjuncts().collect();
        for point in &points {
            let count = parts.iter().filter(|part| part.contains(point).unwrap()).count();
            assert_eq!(count, usize::from(a.holds(point)));
        }
        assert_eq!(set(&first.to_string()).is_equal(&first, &budget()), Ok(true));
    });
}

#[test]
fn emptiness_and_inclusion() {
    let (vars, points) = (vars("ijk"), grid(&vars("ijk"), REACH));
    for_seeds(400, |random| {
        let (a, b) = (random.formula(&vars, 2, 6).boxed(&vars, REACH), random.formula(&vars, 4, 2));
        let members: Vec<&Point> = points.iter().filter(|p| a.holds(p)).collect();
        assert_eq!(a.set().is_empty(&budget()), Ok(members.is_empty()));
        assert_eq!(a.set().is_subset(&b.set(), &budget()), Ok(members.iter().all(|p| b.holds(p))));
        assert_eq!(a.set().is_disjoint(&b.set(), &budget()), Ok(!members.iter().any(|p| b.holds(p))));
        let both = a.set().intersect(&b.set(), &budget()).unwrap();
        assert_eq!(both.is_equal(&a.set(), &budget()), Ok(members.iter().all(|p| b.holds(p))));
    });
}

#[test]
fn the_sample_is_the_smallest_point() {
    let (vars, points) = (vars("ijk"), grid(&vars("ijk"), REACH));
    for_seeds(300, |random| {
        let formula = boxed(random, &[], &vars);
        let smallest = points.iter().filter(|p| formula.holds(p)).min_by_key(|point| {
            (
                point.values().map(|&v| v < 0).collect::<Vec<_>>(),
                point.values().map(|v| v.abs()).collect::<Vec<_>>(),
            )
        });
        assert_eq!(formula.set().sample(&budget()).unwrap().as_ref(), smallest, "{}", formula.set());
    });
}

#[test]
fn unbounded_sets_have_a_sample_or_no_point() {
    let (vars, points) = (vars("ijk"), grid(&vars("ijk"), 6));
    for_seeds(400, |random| {
        let formula = if random.one_in(2) { random.slabs(&vars) } else { random.formula(&vars, 1, 7) };
        match formula.set().sample(&budget()).unwrap() {
            Some(sample) => assert!(formula.holds(&vars.iter().map(|&var| (var, 0)).chain(sample).collect())),
            None => assert!(!points.iter().any(|p| formula.holds(p)), "{}", formula.set()),
        }
    });
}

#[test]
fn projection() {
    for_most_seeds(400, |random| {
        let (kept, removed) = random.pick(&[("mn", "i"), ("mn", "ij"), ("n", "ij"), ("n", "ijk")]);
        let (kept, removed) = (vars(kept), vars(removed));
        let formula = boxed(random, &kept, &removed);
        let projected = formula.set().project_out(&removed, &budget())?;
        assert!(projected.vars().iter().all(|var| kept.contains(var)));
        assert_points(&projected, &grid(&kept, REACH), |p| {
            extensions(p, &removed, REACH).iter().any(|p| formula.holds(p))
        });
        Ok(())
    });
}

#[test]
fn projection_of_unbounded_sets_agrees_with_emptiness() {
    let (kept, removed) = (vars("mn"), vars("ij"));
    for_most_seeds(300, |random| {
        let whole = random.formula(&vars("ijmn"), 1, 5).set();
        let projected = whole.project_out(&removed, &budget())?;
        assert_points(&projected, &grid(&kept, 2), |point| {
            let slice = whole.substitute(&|var| point.get(&var).copied().map(Affine::constant)).unwrap();
            !slice.is_empty(&budget()).unwrap()
        });
        Ok(())
    });
}

#[test]
fn lexicographic_optima() {
    for_most_seeds(300, |random| {
        let (parameters, over) = random.pick(&[("mn", "i"), ("mn", "ji"), ("n", "ij"), ("n", "ikj")]);
        let (parameters, over) = (vars(parameters), vars(over));
        let formula = boxed(random, &parameters, &over);
        let (least, greatest) =
            (formula.set().lexmin(&over, &budget()), formula.set().lexmax(&over, &budget()));
        let (least, greatest) = (least?, greatest?);
        assert!(least.iter().all(|piece| !piece.0.is_empty(&budget()).unwrap()));
        for point in grid(&parameters, REACH) {
            let members = extensions(&point, &over, REACH).into_iter().filter(|p| formula.holds(p));
            let members: Vec<Vec<i64>> = members.map(|p| over.iter().map(|var| p[var]).collect()).collect();
            for (pieces, expected) in [(&least, members.first()), (&greatest, members.last())] {
                let matching = pieces.iter().filter(|piece| piece.0.contains(&point).unwrap());
                let found: Vec<_> = matching.map(|piece| values(&piece.1, &point)).collect();
                assert_eq!(found, Vec::from_iter(expected.cloned()), "{} at {point:?}", formula.set());
            }
        }
        Ok(())
    });
}

#[test]
fn simplification_keeps_the_points() {
    let (vars, points) = (vars("ijk"), grid(&vars("ijk"), REACH));
    for_seeds(200, |random| {
        let (a, b) = (random.formula(&vars, 3, 4), random.formula(&vars, 2, 3));
        let gist = a.set().gist(&b.set(), &budget()).unwrap();
        let in_context: Vec<Point> = points.iter().filter(|p| b.holds(p)).cloned().collect();
        assert_points(&gist, &in_context, |p| a.holds(p));
        let cut = a
            .set()
            .subtract(&b.set(), &budget())
            .unwrap()
            .union(&a.set().intersect(&b.set(), &budget()).unwrap());
        let coalesced = cut.coalesce(&budget()).unwrap();
        assert!(coalesced.disjunct_count() <= cut.disjunct_count());
        assert_points(&coalesced, &points, |p| a.holds(p));
    });
}

#[test]
fn ranges_and_hulls() {
    let (vars, points) = (vars("ijk"), grid(&vars("ijk"), REACH));
    for_seeds(300, |random| {
        let (formula, sum) = (random.formula(&vars, 2, 7).boxed(&vars, REACH), random.sum(&vars));
        let members: Vec<Point> = points.iter().filter(|p| formula.holds(p)).cloned().collect();
        let taken = members.iter().map(|p| sum.eval(p));
        let expected = (!members.is_empty()).then(|| (taken.clone().min(), taken.max()));
        assert_eq!(formula.set().range_of(&sum.affine(), &budget()), Ok(expected));

        let hull = formula.set().affine_hull(&budget()).unwrap();
        assert_eq!(hull.disjunct_count(), usize::from(!members.is_empty()));
        assert_points(&hull, &members, |_| true);
        for _ in 0..10 {
            let form = random.linear(&vars, &[-1, 0, 0, 1]).affine();
            if let Some((Some(low), Some(high))) = formula.set().range_of(&form, &budget()).unwrap() {
                assert!(low < high || hull.range_of(&form, &budget()) == Ok(Some((Some(low), Some(low)))));
            }
        }
    });
}

#[test]
fn ranges_of_unbounded_sets_agree_with_emptiness() {
    let vars = vars("ijk");
    for_seeds(300, |random| {
        let (set, value) = (random.formula(&vars, 2, 5).set(), random.sum(&vars).affine());
        let Some((low, _)) = set.range_of(&value, &budget()).unwrap() else { return };
        let reaches =
            |limit| !set.is_disjoint(&Set::le(&value, &Affine::constant(limit)).unwrap(), &budget()).unwrap();
        assert!(
            low.map_or_else(|| reaches(-100_000), |low| reaches(low) && !reaches(low - 1)),
            "{value} on {set}"
        );
    });
}

#[test]
fn lexicographic_order() {
    let (vars, points) = (vars("ij"), grid(&vars("ij"), REACH));
    for_seeds(100, |random| {
        let mut tuple = |len| (0..len).map(|_| random.linear(&vars, &[0, 0, 1]).affine()).collect::<Vec<_>>();
        let (a, b) = (tuple(3), tuple(2));
        let order = |p: &Point| values(&a, p).cmp(&[values(&b, p), vec![0]].concat());
        assert_points(&Set::lex_less(&a, &b).unwrap(), &points, |p| order(p).is_lt());
        assert_points(&Set::lex_less_or_equal(&b, &a).unwrap(), &points, |p| order(p).is_ge());
        assert_points(&Set::all_equal(&a, &b).unwrap(), &points, |p| order(p).is_eq());
    });
}

#[test]
fn maps_with_the_same_variables() {
    let [i, j, n] = vars("ijn")[..] else { unreachable!() };
    let at = |input, output, size| Point::from([(i, input), (j, output), (n, size)]);
    for_most_seeds(100, |random| {
        let (a, b) = (boxed(random, &[n], &[i, j]), boxed(random, &[n], &[i, j]));
        let map = |formula: &Formula| Map { inputs: vec![i], outputs: vec![j], pairs: formula.set() };
        let any = |holds: &dyn Fn(i64) -> bool| (-REACH..=REACH).any(holds);
        let composed = map(&a).compose(&map(&b).inverse(), &budget())?;
        let k = composed.outputs[0];
        assert_points(&composed.pairs, &grid(&[i, k, n], REACH), |p| {
            any(&|x| a.holds(&at(p[&i], x, p[&n])) && b.holds(&at(p[&k], x, p[&n])))
        });
        let points = grid(&[i, j, n], REACH);
        assert_points(&map(&a).domain(&budget())?, &points, |p| any(&|x| a.holds(&at(p[&i], x, p[&n]))));
        assert_points(&map(&a).range(&budget())?, &points, |p| any(&|x| a.holds(&at(x, p[&j], p[&n]))));
        let image = map(&a).apply(&set("i >= n"), &budget())?;
        assert_points(&image, &points, |p| any(&|x| x >= p[&n] && a.holds(&at(x, p[&j], p[&n]))));
        let (least, greatest) = (map(&a).lexmin(&budget())?, map(&a).lexmax(&budget())?);
        assert_points(&least.pairs, &points, |p| {
            a.holds(p) && !any(&|x| x < p[&j] && a.holds(&at(p[&i], x, p[&n])))
        });
        assert_points(&greatest.pairs, &points, |p| {
            a.holds(p) && !any(&|x| x > p[&j] && a.holds(&at(p[&i], x, p[&n])))
        });
        Ok(())
    });
}

#[test]
fn approximations_err_in_the_stated_direction() {
    let whole = Approximation::exact(set(&format!("-{REACH} <= i <= {REACH} and -{REACH} <= j <= {REACH}")));
    let (vars, points) = (vars("ij"), grid(&vars("ij"), REACH));
    for_seeds(200, |random| {
        let mut blurred = || {
            let (truth, noise) = (boxed(random, &[], &vars), boxed(random, &[], &vars).set());
            let exact = truth.set();
            let choices = [
                Approximation::over(exact.union(&noise)),
                Approximation::under(exact.intersect(&noise, &budget()).unwrap()),
                Approximation::exact(exact),
            ];
            (truth, random.pick(&choices))
        };
        let ((a, first), (b, second)) = (blurred(), blurred());
        let check = |result: Approximation, truth: &dyn Fn(&Point) -> bool| {
            for point in &points {
                let error = if truth(point) { Accuracy::Under } else { Accuracy::Over };
                assert!(result.set.contains(point) == Ok(truth(point)) || result.accuracy == error);
            }
            assert_ne!(result.is_empty(&budget()).unwrap(), Some(points.iter().any(truth)));
        };
        check(first.union(&second), &|p| a.holds(p) || b.holds(p));
        check(first.intersect(&second, &budget()).unwrap(), &|p| a.holds(p) && b.holds(p));
        check(first.subtract(&second, &budget()).unwrap(), &|p| a.holds(p) && !b.holds(p));
        let boxed_complement = first.complement(&budget()).unwrap().intersect(&whole, &budget());
        check(boxed_complement.unwrap(), &|p| !a.holds(p));
        let has_partner = |p: &Point| extensions(p, &vars[1..], REACH).iter().any(|p| a.holds(p));
        check(first.project_out(&vars[1..], &budget()).unwrap(), &has_partner);
    });
}
