use std::collections::BTreeSet;

use fortdiff_poly::flow::{Access, SourceKind, analyze};
use fortdiff_poly::{Affine, Point, Var};

use crate::random::{Random, affine, affines, budget, extensions, for_most_seeds, grid, set, values, vars};

const REACH: i64 = 2;

fn access(random: &mut Random, rank: usize) -> Access {
    let (iterators, element_vars) =
        random.pick(&[("", ""), ("i", ""), ("i", ""), ("ij", ""), ("ij", ""), ("i", "e")]);
    let (iterators, element_vars) = (vars(iterators), vars(element_vars));
    let own = [&iterators[..], &element_vars].concat();
    let all = [&own[..], &vars("n")].concat();
    let mut schedule = vec![Affine::constant(random.between(0, 3) / 2)];
    for &iterator in &iterators {
        let usual = Affine::var(iterator).times(random.pick(&[1, 1, 1, -1])).unwrap();
        schedule.push(if random.one_in(6) { random.sum(&iterators).affine() } else { usual });
        schedule.push(Affine::constant(random.between(-1, 1)));
    }
    let mut subscript = || if random.one_in(4) { random.sum(&all) } else { random.linear(&own, &[0, 1, 1]) };
    let subscripts = (0..rank).map(|_| subscript().affine()).collect();
    let domain = random.formula(&all, 2, 2).boxed(&own, REACH).set();
    Access { iterators, element_vars, domain, subscripts, schedule }
}

#[derive(Clone)]
struct Instance {
    point: Point,
    coordinates: Vec<i64>,
    element: Vec<i64>,
    time: Vec<i64>,
}

fn instances(access: &Access, parameters: &Point) -> Vec<Instance> {
    let own: Vec<Var> = [&access.iterators[..], &access.element_vars].concat();
    let points =
        extensions(parameters, &own, REACH).into_iter().filter(|p| access.domain.contains(p).unwrap());
    let instance = |point: Point| Instance {
        coordinates: own.iter().map(|var| point[var]).collect(),
        element: values(&access.subscripts, &point),
        time: values(&access.schedule, &point).into_iter().chain([0; 5]).take(5).collect(),
        point,
    };
    points.map(instance).collect()
}

#[test]
fn dataflow_matches_a_replay_of_the_writes() {
    use SourceKind::{Kill, May, Must};
    for_most_seeds(300, |random| {
        let rank = random.pick(&[0, 1, 1, 2]);
        let sink = access(random, rank);
        let accesses: Vec<Access> = (0..random.between(1, 3)).map(|_| access(random, rank)).collect();
        let sources: Vec<_> =
            accesses.iter().map(|a| (random.pick(&[Must, Must, Must, May, Kill]), a)).collect();
        let flow = analyze(&sink, &sources, &budget())?;
        for parameters in grid(&vars("n"), 1) {
            let writes: Vec<Vec<Instance>> = accesses.iter().map(|a| instances(a, &parameters)).collect();
            for read in instances(&sink, &parameters) {
                let all =
                    writes.iter().enumerate().flat_map(|(index, list)| list.iter().map(move |w| (index, w)));
                let earlier: Vec<_> =
                    all.filter(|(_, w)| w.element == read.element && w.time < read.time).collect();
                let kind = |index: usize| sources[index].0;
                let certain = earlier.iter().filter(|(index, _)| kind(*index) != May);
                let last = certain.map(|(index, write)| (&write.time, kind(*index) == Must)).max();
                let visible = earlier
                    .iter()
                    .filter(|(index, w)| kind(*index) != Kill && last.is_none_or(|l| w.time >= *l.0));
                let visible: BTreeSet<_> =
                    visible.map(|(index, write)| (*index, write.coordinates.clone())).collect();
                let is_killed_at =
                    |time: &[i64]| earlier.iter().any(|(index, w)| kind(*index) == Kill && w.time == time);
                let is_certain = visible.len() == 1 && last.is_some_and(|last| !is_killed_at(last.0));

                let origins = flow.must.iter().filter(|origin| origin.sinks.contains(&read.point).unwrap());
                let must: Vec<_> =
                    origins.map(|origin| (origin.source, values(&origin.instance, &read.point))).collect();
                let mut may = Vec::new();
                for (index, map) in &flow.may {
                    let pairs = extensions(&read.point, &map.outputs, REACH).into_iter();
                    let pairs = pairs.filter(|pair| map.pairs.contains(pair).unwrap());
                    may.extend(pairs.map(|pair| (*index, map.outputs.iter().map(|var| pair[var]).collect())));
                }
                let visible = Vec::from_iter(visible);
                assert_eq!(
                    (must, may),
                    if is_certain { (visible, Vec::new()) } else { (Vec::new(), visible) }
                );
                assert_eq!(flow.must_lack_source.contains(&read.point), Ok(earlier.is_empty()));
                assert_eq!(flow.may_lack_source.contains(&read.point), Ok(last.is_none()));
                assert_eq!(flow.killed.contains(&read.point), Ok(last.is_some_and(|last| !last.1)));
            }
        }
        let results =
            flow.must.iter().map(|origin| &origin.sinks).chain(flow.may.iter().map(|may| &may.1.pairs));
        for reads in results.chain([&flow.may_lack_source, &flow.killed]) {
            assert_eq!(reads.is_subset(&sink.domain, &budget()), Ok(true));
        }
        Ok(())
    });
}

#[test]
fn a_matrix_product_reads_its_last_partial_sum() {
    let access = |iterators, domain, schedule| Access {
        iterators: vars(iterators),
        element_vars: Vec::new(),
        domain: set(domain),
        subscripts: affines("i, j"),
        schedule: affines(schedule),
    };
    let start = access("ij", "1 <= i <= n and 1 <= j <= n", "0, i, 0, j, 0");
    let update = access("ijk", "1 <= i <= n and 1 <= j <= n and 1 <= k <= m", "0, i, 0, j, 1, k, 0");
    let flow =
        analyze(&update, &[(SourceKind::Must, &start), (SourceKind::Must, &update)], &budget()).unwrap();
    let [later, first] = &flow.must[..] else { panic!("{flow:?}") };
    assert_eq!((later.source, &later.instance), (1, &affines("i, j, k - 1")));
    assert_eq!((first.source, &first.instance), (0, &affines("i, j")));
    assert_eq!(first.sinks.range_of(&affine("k"), &budget()), Ok(Some((Some(1), Some(1)))));
    assert!(flow.may.is_empty() && flow.may_lack_source.is_plainly_empty());
}

#[test]
fn a_kill_at_the_time_of_a_write_leaves_it_in_doubt() {
    let access = |iterators, domain, schedule| Access {
        iterators: vars(iterators),
        element_vars: Vec::new(),
        domain: set(domain),
        subscripts: Vec::new(),
        schedule: affines(schedule),
    };
    let (write, kill) = (access("i", "1 <= i <= n", "0, i"), access("", "true", "0, 4"));
    let sources = [(SourceKind::Must, &write), (SourceKind::Kill, &kill)];
    let flow = analyze(&access("", "true", "1"), &sources, &budget()).unwrap();
    let ([certain], [(0, doubtful)]) = (&flow.must[..], &flow.may[..]) else { panic!("{flow:?}") };
    assert_eq!(certain.sinks.is_equal(&set("n > 4"), &budget()), Ok(true));
    assert_eq!(doubtful.domain(&budget()).unwrap().is_equal(&set("n = 4"), &budget()), Ok(true));
    assert_eq!(flow.killed.is_equal(&set("n < 4"), &budget()), Ok(true));
}
