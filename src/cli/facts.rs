//! `fortdiff facts`.

use std::path::PathBuf;

use anyhow::{Result, bail};
use fortdiff_xml::facts::{Exporter, Syntax};

use super::arguments::{Common, FactsOf, Format};
use super::reporter::{Outcome, Reporter};
use super::{Status, analyze, compare, log};
use crate::engine::{Described, Engine};

pub fn run(
    mut engine: Engine,
    paths: &[PathBuf],
    comparison: Option<&FactsOf>,
    all: bool,
    common: &Common,
) -> Result<Status> {
    let syntax = match common.format {
        None | Some(Format::Xml) => Syntax::Xml,
        Some(Format::Ntriples) => Syntax::NTriples,
        Some(_) => bail!("`facts` takes --format xml or ntriples"),
    };
    let exporter = Exporter { syntax, phrasing: engine.phrasing(), is_complete: all };
    engine.described = Some(if all { Described::All } else { Described::Changed });
    let reporter = Reporter::for_facts(exporter);
    match comparison {
        None => {
            let (outcome, _) = analyze::export(&engine, exporter, paths, common)?;
            Ok(Outcome { is_above: false, ..outcome }.conclude())
        }
        Some(_) if !paths.is_empty() => bail!("`facts` takes paths or a comparison, not both"),
        Some(FactsOf::Diff { old, new }) => {
            compare::paths(&engine, &reporter, &[old.clone(), new.clone()], common)
        }
        Some(FactsOf::Git(revisions)) => compare::revisions(&engine, &reporter, revisions, common),
        Some(FactsOf::Log(commits)) => log::run(&reporter, &engine, commits, common),
    }
}
