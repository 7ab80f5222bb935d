//! Dependence problems as JSON. Sets and expressions are text that both libraries read.

use std::fmt::Display;
use std::str::FromStr;

use fortdiff_poly::flow::{self, SourceKind};
use fortdiff_poly::{Affine, Set, Var};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub struct Text<T>(pub T);

impl<T: Display> Serialize for Text<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.0)
    }
}

impl<'de, T: FromStr<Err: Display>> Deserialize<'de> for Text<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map(Text).map_err(serde::de::Error::custom)
    }
}

pub fn texts<T: Clone>(values: &[T]) -> Vec<Text<T>> {
    values.iter().cloned().map(Text).collect()
}

pub fn values<T: Clone>(texts: &[Text<T>]) -> Vec<T> {
    texts.iter().map(|text| text.0.clone()).collect()
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Read,
    Must,
    May,
    Kill,
}

#[derive(Serialize, Deserialize)]
pub struct Access {
    pub kind: Kind,
    pub iterators: Vec<Text<Var>>,
    pub domain: Text<Set>,
    pub subscripts: Vec<Text<Affine>>,
    pub schedule: Vec<Text<Affine>>,
}

/// The accesses to one variable.
#[derive(Serialize, Deserialize)]
pub struct Problem(pub Vec<Access>);

pub struct LoadedProblem {
    pub reads: Vec<flow::Access>,
    pub writes: Vec<(SourceKind, flow::Access)>,
}

impl Access {
    pub fn load(&self) -> flow::Access {
        flow::Access {
            iterators: values(&self.iterators),
            element_vars: Vec::new(),
            domain: self.domain.0.clone(),
            subscripts: values(&self.subscripts),
            schedule: values(&self.schedule),
        }
    }
}

impl Problem {
    pub fn load(&self) -> LoadedProblem {
        let mut loaded = LoadedProblem { reads: Vec::new(), writes: Vec::new() };
        for access in &self.0 {
            match access.kind {
                Kind::Read => loaded.reads.push(access.load()),
                Kind::Must => loaded.writes.push((SourceKind::Must, access.load())),
                Kind::May => loaded.writes.push((SourceKind::May, access.load())),
                Kind::Kill => loaded.writes.push((SourceKind::Kill, access.load())),
            }
        }
        loaded
    }
}

impl LoadedProblem {
    pub fn sources(&self) -> Vec<(SourceKind, &flow::Access)> {
        self.writes.iter().map(|(kind, access)| (*kind, access)).collect()
    }
}
