//! Generates libraries and their clients, and has gfortran say which clients a new version breaks.

use std::collections::BTreeSet;

use fastrand::Rng;

use crate::support::{Folder, Run, column, trees};

const PROCEDURES: usize = 200;
const TYPES: usize = 60;
const DATA_TYPES: [&str; 3] = ["real", "real(8)", "integer"];
const SHAPES: [&str; 4] = ["", "(:)", "(3)", "(:, :)"];
const INTENTS: [&str; 3] = ["in", "inout", "out"];
const PREFIXES: [&str; 3] = ["", "pure", "impure elemental"];

#[derive(Clone)]
struct Dummy {
    name: String,
    ty: usize,
    shape: usize,
    intent: usize,
    is_optional: bool,
    is_allocatable: bool,
}

impl Dummy {
    fn random(random: &mut Rng, name: &str) -> Self {
        let (ty, shape, intent) = (random.usize(..3), random.usize(..4), random.usize(..3));
        Self { name: name.to_owned(), ty, shape, intent, is_optional: random.bool(), is_allocatable: false }
    }

    /// The actual arguments that a client may try. Those that the old version refuses do not count.
    fn actuals(&self) -> Vec<String> {
        let ty = self.ty;
        let forms =
            ["scalar#", "vector#", "matrix#", "(scalar#)", "(vector#)", "(matrix#)", "vector#(1)", "heap#"];
        let mut all = Vec::from(forms.map(|it| it.replace('#', &ty.to_string())));
        all.swap(0, if self.is_allocatable { 7 } else { [0, 1, 1, 2][self.shape] });
        all
    }
}

#[derive(Clone)]
struct Procedure {
    prefix: usize,
    dummies: Vec<Dummy>,
}

impl Procedure {
    fn random(random: &mut Rng) -> Self {
        let dummies =
            ["a", "b", "c"][..random.usize(1..=3)].iter().map(|it| Dummy::random(random, it)).collect();
        Self { prefix: random.usize(..3), dummies }.made_valid()
    }

    fn made_valid(mut self) -> Self {
        for dummy in &mut self.dummies {
            dummy.is_allocatable &= dummy.shape == 1;
        }
        if self.dummies.iter().any(|it| it.shape > 0) {
            self.prefix %= 2;
        }
        self
    }

    fn changed(mut self, random: &mut Rng) -> Self {
        let (at, count) = (random.usize(..self.dummies.len()), self.dummies.len());
        let dummy = &mut self.dummies[at];
        match random.u8(..11) {
            0 => dummy.ty = random.usize(..3),
            1 | 2 => dummy.shape = random.usize(..4),
            3 => dummy.intent = random.usize(..3),
            4 => dummy.is_optional ^= true,
            5 => dummy.is_allocatable = true,
            6 => dummy.name = "renamed".to_owned(),
            7 => self.prefix = random.usize(..3),
            8 => self.dummies.swap(0, at),
            _ => self.dummies.insert(random.usize(count - 1..=count), Dummy::random(random, "added")),
        }
        self.made_valid()
    }

    fn text(&self, name: &str) -> String {
        let names: Vec<&str> = self.dummies.iter().map(|it| it.name.as_str()).collect();
        let mut text = format!("{} subroutine {name}({})\n", PREFIXES[self.prefix], names.join(", "));
        for Dummy { name, ty, shape, intent, is_optional, is_allocatable } in &self.dummies {
            let optional = if *is_optional { ", optional" } else { "" };
            let allocatable = if *is_allocatable { ", allocatable" } else { "" };
            let (ty, intent, shape) = (DATA_TYPES[*ty], INTENTS[*intent], SHAPES[*shape]);
            text += &format!("{ty}, intent({intent}){optional}{allocatable} :: {name}{shape}\n");
        }
        text + "end subroutine\n"
    }

    fn clients(&self, name: &str) -> Vec<String> {
        let plain: Vec<String> = self.dummies.iter().map(|it| it.actuals().remove(0)).collect();
        let named: Vec<String> = self
            .dummies
            .iter()
            .zip(&plain)
            .map(|(dummy, actual)| format!("{}={actual}", dummy.name))
            .collect();
        let arrays = self.dummies.iter().map(|it| format!("vector{}", it.ty)).collect();
        let mut lists = vec![named.clone(), arrays];
        for (at, dummy) in self.dummies.iter().enumerate() {
            lists.push([&named[..at], &named[at + 1..]].concat());
            lists.extend(
                dummy.actuals().into_iter().map(|it| [&plain[..at], &[it], &plain[at + 1..]].concat()),
            );
        }
        let mut all: Vec<String> = lists.iter().map(|it| format!("call {name}({})", it.join(", "))).collect();
        all.push(format!("do concurrent (i = 1:2); call {name}({}); end do", plain.join(", ")));
        all
    }
}

/// The components of two versions of a type, and its clients.
fn derived_type(random: &mut Rng, name: &str) -> ([String; 2], Vec<String>) {
    let old = [
        ["real :: p", "real :: p = 1"][random.usize(..2)],
        ["real :: q", "real :: q = 2"][random.usize(..2)],
    ];
    let edits =
        ["real :: r", "real :: r = 3", "real, allocatable :: r(:)", "real, private :: r = 3", "logical :: r"];
    let mut new = old.to_vec();
    match random.u8(..6) {
        0 => new.reverse(),
        1 => {
            new[1] =
                ["real :: q", "real, private :: q = 2", "real :: q(2) = 2", "logical :: q"][random.usize(..4)]
        }
        _ => new.insert(random.usize(1..=2), edits[random.usize(..edits.len())]),
    }
    let uses = ["x = T(1., 2.)", "x = T(p=1., q=2.)", "x = T(1.)", "x = T(q=2.)", "x = T()", "scalar0 = x%q"];
    let clients = uses.map(|it| format!("block; type({name}) :: x; {}; end block", it.replace('T', name)));
    ([old.join("\n"), new.join("\n")].map(|it| format!("type {name}\n{it}\nend type\n")), clients.into())
}

/// The indices of the clients that do not compile.
fn refused(folder: &Folder, version: &str, clients: &[(String, String)]) -> Option<BTreeSet<usize>> {
    let mut heading = "subroutine client\nuse library\ninteger :: i\n".to_owned();
    for (at, ty) in DATA_TYPES.iter().enumerate() {
        heading += &format!(
            "{ty} :: scalar{at}, vector{at}(3), matrix{at}(3, 3)\n{ty}, allocatable :: heap{at}(:)\n"
        );
    }
    let statements: String = clients.iter().map(|it| format!("{}\n", it.1)).collect();
    folder.write("client.f90", format!("{heading}{statements}end\n"));
    let options = ["-fsyntax-only", "-fmax-errors=0", "-w", "-ffree-line-length-none"];
    let files = [format!("{version}/library.f90"), "client.f90".to_owned()];
    let errors = Run::of(folder.tool("gfortran")?.args(options).args(files)).err;
    assert!(!errors.contains("library.f90"), "{errors}");
    let line = |text: &str| text.strip_prefix("client.f90:")?.split(':').next()?.parse::<usize>().ok();
    Some(errors.lines().filter_map(line).map(|it| it - 1 - heading.lines().count()).collect())
}

#[test]
fn what_stops_a_client_from_compiling_is_breaking() {
    let random = &mut Rng::with_seed(std::env::var("FORTDIFF_SEEDS").map_or(0, |it| it.parse().unwrap()));
    let (mut versions, mut clients) = ([(); 2].map(|()| "module library\n".to_owned()), Vec::new());
    for name in (0..TYPES).map(|at| format!("t{at}")) {
        let (texts, uses) = derived_type(random, &name);
        versions.iter_mut().zip(texts).for_each(|(version, text)| *version += &text);
        clients.extend(uses.into_iter().map(|it| (name.clone(), it)));
    }
    versions.iter_mut().for_each(|it| *it += "contains\n");
    for name in (0..PROCEDURES).map(|at| format!("s{at}")) {
        let old = Procedure::random(random);
        versions[0] += &old.text(&name);
        versions[1] += &old.clone().changed(random).text(&name);
        clients.extend(old.clients(&name).into_iter().map(|it| (name.clone(), it)));
    }
    let [old, new] = versions.map(|it| it + "end module\n");
    let folder = trees(&[], &[("library.f90", &old, &new)]);
    let [Some(before), Some(after)] = ["old", "new"].map(|it| refused(&folder, it, &clients)) else { return };

    let report = folder.run("api old new --format json").json();
    let entity = |name: &String| name["library::".len()..].split('%').next().unwrap().to_owned();
    let said: BTreeSet<String> = column(&report["breaking"], "name").iter().map(entity).collect();
    let broken: Vec<_> = after.difference(&before).map(|&at| &clients[at]).collect();
    let missed: Vec<_> = broken.iter().filter(|it| !said.contains(&it.0)).collect();
    assert!(missed.is_empty(), "{missed:?}");

    // Arguments or components of one type that trade places still compile, and mean something else.
    let summaries =
        column(&report["breaking"], "name").into_iter().zip(column(&report["breaking"], "summary"));
    let unfounded: Vec<_> = summaries
        .filter(|(name, _)| broken.iter().all(|it| it.0 != entity(name)))
        .filter(|(_, summary)| !["order", "shifts", "positions"].iter().any(|it| summary.contains(it)))
        .collect();
    assert!(unfounded.is_empty(), "{unfounded:?}");
    assert!(said.len() > PROCEDURES / 3 && report["compatible"].as_array().unwrap().len() > PROCEDURES / 10);
}
