//! The form of results, which enumeration cannot judge.

use fortdiff_poly::{Budget, Piecewise, Set, Unknown};

use crate::random::{affine, affines, budget, set, vars};

#[test]
fn floors_have_a_normal_form() {
    for (text, same) in [
        ("floor((2i + 4)/4)", "floor(i/2) + 1"),
        ("floor(floor(i/2)/3)", "floor(i/6)"),
        ("floor((-i)/4)", "-floor((i + 3)/4)"),
        ("floor((5i + j)/4)", "i + floor((i + j)/4)"),
    ] {
        assert_eq!(affine(text), affine(same));
    }
    assert_eq!(set("floor(i/4) <= n"), set("i <= 4n + 3"));
    assert_eq!(set("n mod 2 >= 1"), set("(n + 1) mod 2 = 0"));
}

#[test]
fn rational_points_are_not_enough() {
    for text in [
        "27 <= 11x + 13y <= 45 and -10 <= 7x - 9y <= 4",
        "1 <= 3x - 3y + z <= 2 and z mod 3 = 0",
        "27 <= 11x + 13y + 24z <= 45 and -10 <= 7x - 9y - 2z <= 4",
    ] {
        assert_eq!(set(text).is_empty(&budget()), Ok(true), "{text}");
    }
}

#[test]
fn projection_needs_no_case_split_for_tiles_and_strides() {
    for (text, removed, expected) in [
        ("32t <= i <= 32t + 31 and 0 <= i < n and t >= 0", "t", "0 <= i < n"),
        ("i = 4k + 1 and 0 <= k and i <= n", "k", "1 <= i <= n and i mod 4 = 1"),
        ("m <= 4k <= n", "k", "m <= 4 floor(n/4)"),
    ] {
        let projected = set(text).project_out(&vars(removed), &budget()).unwrap();
        assert_eq!(projected.disjunct_count(), 1);
        assert_eq!(projected.is_equal(&set(expected), &budget()), Ok(true), "{projected}");
    }
}

#[test]
fn coalescing_joins_neighbours() {
    for (text, expected) in [
        ("0 <= i < n or i = n and n >= 0", "0 <= i <= n"),
        ("i mod 3 = 0 or i mod 3 = 2 or i mod 3 = 1", "true"),
        ("i <= n and n <= m or i <= m and m < n", "i <= n and i <= m"),
        ("i = 0 or i = 2", "i = 0 or i = 2"),
        ("i <= j and j <= 0 and i >= 0 and i <= 9", "i = 0 and j = 0"),
    ] {
        assert_eq!(set(text).coalesce(&budget()), Ok(set(expected)));
    }
}

#[test]
fn gist_drops_what_the_context_says() {
    for (text, context, expected) in [
        ("1 <= i <= n and n >= 1", "i >= 2", "i <= n"),
        ("i mod 2 = 0 and i >= 0", "i mod 4 = 0", "i >= 0"),
        ("i >= 3 or i < -5", "i >= 0", "i >= 3"),
        ("i >= n or i < m", "n <= m", "true"),
    ] {
        assert_eq!(set(text).gist(&set(context), &budget()), Ok(set(expected)));
    }
}

#[test]
fn the_hull_has_equalities_and_strides() {
    let hull = set("i = 0 and j = 1 and k mod 2 = 0 or i = 2 and j = 3 and k = 4").affine_hull(&budget());
    assert_eq!(hull, Ok(set("j = i + 1 and k mod 2 = 0")));
}

#[test]
fn an_optimum_may_be_unbounded() {
    let half_line = set("2i <= n");
    assert_eq!(half_line.lexmax(&vars("i"), &budget()), Ok(vec![(Set::universe(), affines("floor(n/2)"))]));
    assert_eq!(half_line.lexmin(&vars("i"), &budget()), Err(Unknown::Unbounded));
    assert_eq!(set("n >= 3").range_of(&affine("floor(n/2)"), &budget()), Ok(Some((Some(1), None))));
}

#[test]
fn pieces_that_cancel_leave_an_affine_expression() {
    let (n, zero) = (Piecewise::from(affine("n")), Piecewise::from(affine("0")));
    let sum = n.max(&zero, &budget()).unwrap().plus(&n.min(&zero, &budget()).unwrap(), &budget());
    assert_eq!(sum, Ok(n));
}

#[test]
fn bad_text_is_an_error() {
    let deep = format!("{}i >= 0", "(".repeat(100_000));
    for text in [
        "",
        "i",
        "i <",
        "{ i = 0",
        "size > 0",
        "i mod 0 = 0",
        "i =< 1",
        "é > 0",
        "99999999999999999999 > i",
        &deep,
    ] {
        assert!(text.parse::<Set>().is_err(), "{text}");
    }
}

#[test]
fn the_first_iteration_of_a_nest_takes_little_work() {
    let nest = set("1 <= i < j <= n and 2j < 3k <= m");
    let first = nest.sample(&Budget::new(10)).unwrap().unwrap();
    assert_eq!(first.into_values().collect::<Vec<_>>(), [1, 2, 2, 6, 2]);
}

#[test]
fn values_that_push_each_other_up_are_followed_to_the_end() {
    let sample =
        |text| set(text).sample(&budget()).unwrap().map(|point| point.into_values().collect::<Vec<_>>());
    assert_eq!(sample("i < j and 100j <= 101i"), Some(vec![100, 101]));
    assert_eq!(sample("0 <= i < j < k and k <= i + 1"), None);
}
