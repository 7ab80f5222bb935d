//! Finds the last commit that changed each statement's code.
//!
//! The method is git's, on logical lines. A *suspect* is a version of a file, with the lines that it may have
//! brought in. Commits are visited children first. Each passes to its parents the lines that they have too,
//! in place, moved within the file, or moved from another file, and is blamed for the rest.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use fortdiff_diff::sequence::{Pair, gaps};
use fortdiff_parser::Suffix;
use fortdiff_rewrite::{Identity, equal_lines, identities, logical_lines, moved_blocks};
use fortdiff_tree::Document;
use lru::LruCache;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Engine, Loaded};
use crate::inputs::git::{Lookup, Repository, prefetch};
use crate::inputs::{Entry, Origin, Version};

/// Fewer statements than this are not looked for in other files.
const MIN_MOVED: usize = 3;
const CACHED_OUTLINES: usize = 256;

/// The logical lines of one version.
#[derive(Default)]
struct Outline {
    identities: Vec<Identity>,
    lines: Vec<Range<usize>>,
    tree_hash: u64,
}

impl Outline {
    fn of(document: &Document) -> Self {
        let all = logical_lines(document);
        Self {
            identities: identities(&all),
            lines: all.into_iter().map(|it| it.lines).collect(),
            tree_hash: document.tree.root().hash(),
        }
    }
}

struct Suspect {
    version: Version,
    /// For each logical line: its place in this version, and in the file that is blamed.
    lines: Vec<Pair>,
}

/// Where a physical line comes from.
#[derive(Clone)]
pub struct Attribution {
    /// `None` if it is not committed.
    pub commit: Option<String>,
    pub path: PathBuf,
    /// From 0.
    pub line: usize,
}

pub struct Blame<'a> {
    engine: &'a Engine,
    repository: &'a Repository,
    lookup: Lookup<'a>,
    outlines: LruCache<(Vec<u8>, Suffix), Arc<Outline>>,
    /// The physical lines of each logical line of the blamed file.
    blamed: Vec<Range<usize>>,
    suspects: FxHashMap<String, Vec<Suspect>>,
    found: Vec<Option<Attribution>>,
}

/// Equal for two versions that are sure to read alike.
fn blob_key(version: &Version) -> (Vec<u8>, Suffix) {
    let id = if let Origin::Blob(_, id) = &version.origin { id.clone() } else { Vec::new() };
    (id, Suffix::of(&version.path))
}

impl<'a> Blame<'a> {
    /// For each line of `document`, which is `version`; `None` for those that are not `wanted`.
    /// `graph` has children first, and `version` is of its first commit or of the working tree.
    pub fn run(
        (engine, repository): (&'a Engine, &'a Repository),
        graph: &[(String, Vec<String>)],
        (version, document): (Version, &Document),
        wanted: &dyn Fn(usize) -> bool,
    ) -> Result<Vec<Option<Attribution>>> {
        let outline = Outline::of(document);
        let lines = (0..outline.lines.len())
            .filter(|&at| outline.lines[at].clone().any(wanted))
            .map(|at| (at, at))
            .collect();
        let mut blame = Self {
            engine,
            repository,
            lookup: repository.lookup()?,
            outlines: LruCache::new(CACHED_OUTLINES.try_into()?),
            blamed: outline.lines.clone(),
            suspects: FxHashMap::default(),
            found: vec![None; document.lines().count()],
        };
        blame.outlines.put(blob_key(&version), Arc::new(outline));
        let tip: Vec<String> = graph.iter().take(1).map(|it| it.0.clone()).collect();
        match (&version.origin, tip.first()) {
            (Origin::Blob(..), Some(tip)) => blame.pass(tip, Suspect { version, lines }),
            _ => blame.visit(None, &tip, Suspect { version, lines })?,
        }
        for (commit, parents) in graph {
            if blame.suspects.is_empty() {
                break;
            }
            for suspect in blame.suspects.remove(commit).unwrap_or_default() {
                blame.visit(Some(commit), parents, suspect)?;
            }
        }
        // These lie before the start of a range.
        for (commit, suspects) in std::mem::take(&mut blame.suspects) {
            suspects.into_iter().try_for_each(|it| blame.visit(Some(&commit), &[], it))?;
        }
        Ok(blame.found)
    }

    fn pass(&mut self, commit: &str, suspect: Suspect) {
        if suspect.lines.is_empty() {
            return;
        }
        let known = self.suspects.entry(commit.to_owned()).or_default();
        match known.iter_mut().find(|it| it.version.path == suspect.version.path) {
            Some(same) => same.lines.extend(suspect.lines),
            None => known.push(suspect),
        }
    }

    /// A version that is no code has no lines to take the blame.
    fn outlines(&mut self, versions: &[&Version]) -> Result<Vec<Arc<Outline>>> {
        let known: Vec<_> = versions.iter().map(|it| self.outlines.get(&blob_key(it)).cloned()).collect();
        let read = |(version, known): (&&Version, Option<Arc<Outline>>)| {
            if let Some(known) = known {
                return Ok(known);
            }
            let bytes = self.engine.bytes_of(version)?;
            Ok(Arc::new(
                match self.engine.interpret(
                    version,
                    Ok(bytes),
                    self.engine.config.options(version, Suffix::Unknown),
                ) {
                    Loaded::Code(document) => Outline::of(&document),
                    _ => Outline::default(),
                },
            ))
        };
        let all: Vec<Arc<Outline>> = versions.par_iter().zip(known).map(read).collect::<Result<_>>()?;
        for (version, outline) in versions.iter().zip(&all) {
            self.outlines.put(blob_key(version), outline.clone());
        }
        Ok(all)
    }

    fn visit(&mut self, commit: Option<&str>, parents: &[String], mut suspect: Suspect) -> Result<()> {
        let mut earlier = Vec::new();
        for parent in parents {
            match self.lookup.file(parent, &suspect.version.path)? {
                Some(version) if blob_key(&version) == blob_key(&suspect.version) => {
                    self.pass(parent, suspect);
                    return Ok(());
                }
                version => earlier.push((parent, version)),
            }
        }
        let versions: Vec<&Version> =
            [&suspect.version].into_iter().chain(earlier.iter().flat_map(|it| &it.1)).collect();
        let outlines = self.outlines(&versions)?;
        let own = &outlines[0];
        // A move is judged by all that the version gained, so that asking for fewer lines gives the same answer.
        let mut is_gained = vec![true; own.lines.len()];
        for ((parent, version), old) in
            earlier.iter().filter_map(|it| Some((it.0, it.1.as_ref()?))).zip(&outlines[1..])
        {
            let pairs = same_lines(old, own);
            self.pass_paired(&mut suspect, &pairs, parent, version);
            pairs.iter().for_each(|&(_, place)| is_gained[place] = false);
        }
        let gained: Vec<usize> = (0..own.lines.len()).filter(|&at| is_gained[at]).collect();
        let distinctive = gained.iter().filter(|&&at| !own.identities[at].is_commonplace).count();
        for (parent, version) in &earlier {
            if !suspect.lines.is_empty()
                && (version.is_none() || parents.len() == 1 && distinctive >= MIN_MOVED)
            {
                let revisions: Vec<_> =
                    [Some(parent.as_str()), commit].into_iter().flatten().map(Into::into).collect();
                let changes = self.repository.changes(false, &revisions, &[])?;
                self.pass_to_other_files(&mut suspect, (own, &gained), (parent, changes), version.is_none())?;
            }
        }
        for (place, blamed) in suspect.lines {
            for (offset, line) in self.blamed[blamed].clone().enumerate() {
                let there = (own.lines[place].start + offset).min(own.lines[place].end - 1);
                self.found[line] = Some(Attribution {
                    commit: commit.map(str::to_owned),
                    path: suspect.version.path.clone(),
                    line: there,
                });
            }
        }
        Ok(())
    }

    /// `pairs` are logical lines of the parent's version and of the suspect's.
    fn pass_paired(&mut self, suspect: &mut Suspect, pairs: &[Pair], parent: &str, version: &Version) {
        let old_of: FxHashMap<usize, usize> = pairs.iter().map(|&(old, new)| (new, old)).collect();
        let passed = suspect.lines.extract_if(.., |it| old_of.contains_key(&it.0));
        let lines = passed.map(|(place, blamed)| (old_of[&place], blamed)).collect();
        self.pass(parent, Suspect { version: version.clone(), lines });
    }

    fn pass_to_other_files(
        &mut self,
        suspect: &mut Suspect,
        (own, gained): (&Outline, &[usize]),
        (parent, mut changes): (&str, Vec<Entry>),
        is_new: bool,
    ) -> Result<()> {
        let is_source = |it: &Version| {
            it.path != suspect.version.path && self.engine.config.options(it, Suffix::Unknown).is_some()
        };
        changes.retain(|it| it.old.as_ref().is_some_and(is_source));
        prefetch(changes.iter().flat_map(Entry::versions));
        let sought = sought_texts(&self.engine.bytes_of(&suspect.version)?, own, gained);
        let stem = suspect.version.path.file_stem().map(ToOwned::to_owned);
        let is_replaced = |it: &Entry| {
            is_new && it.new.is_none() && it.versions().any(|old| old.path.file_stem() == stem.as_deref())
        };
        // Reading text costs far less than parsing it.
        let losses = |entry: &Entry| {
            let count = |version: &Option<Version>| {
                let text = version.as_ref().and_then(|it| it.read().ok()).unwrap_or_default();
                text.split(|&byte| byte == b'\n').filter(|line| sought.contains(&squeezed(line))).count()
            };
            if is_replaced(entry) {
                return usize::MAX;
            }
            match count(&entry.old) {
                0 => 0,
                before => before.saturating_sub(count(&entry.new)),
            }
        };
        let mut sources: Vec<(usize, Entry)> = changes
            .into_par_iter()
            .map(|it| (losses(&it), it))
            .filter(|it| it.0 >= MIN_MOVED.min(sought.len()).max(1))
            .collect();
        sources.sort_by_key(|it| std::cmp::Reverse(it.0));
        for (losses, entry) in sources {
            let Some(version) = entry.old.as_ref().filter(|_| !suspect.lines.is_empty()) else { break };
            let outlines = self.outlines(&entry.versions().collect::<Vec<_>>())?;
            let old = &outlines[0];
            let is_renamed = is_new && entry.new.is_none() && losses.saturating_mul(2) >= sought.len();
            let pairs = if is_renamed {
                same_lines(old, own)
            } else {
                moved_lines(old, outlines.get(1), own, gained)
            };
            self.pass_paired(suspect, &pairs, parent, version);
        }
        Ok(())
    }
}

/// A line's letters and digits up to a comment, in lower case, which most reformatting leaves alone.
fn squeezed(line: &[u8]) -> Vec<u8> {
    line.iter()
        .take_while(|&&byte| byte != b'!')
        .filter(|it| it.is_ascii_alphanumeric())
        .map(u8::to_ascii_lowercase)
        .collect()
}

/// The first line of each statement that is worth looking for.
fn sought_texts(source: &[u8], own: &Outline, gained: &[usize]) -> FxHashSet<Vec<u8>> {
    let lines: Vec<&[u8]> = source.split(|&byte| byte == b'\n').collect();
    let distinctive = gained.iter().filter(|&&at| !own.identities[at].is_commonplace);
    distinctive
        .filter_map(|&at| lines.get(own.lines[at].start))
        .map(|it| squeezed(it))
        .filter(|it| !it.is_empty())
        .collect()
}

/// The logical lines that two versions of a file share.
fn same_lines(old: &Outline, new: &Outline) -> Vec<Pair> {
    let mut pairs = equal_lines(&old.identities, &new.identities);

    if old.tree_hash == new.tree_hash && !old.lines.is_empty() {
        // No code changed, so what is left was respelled, split or joined, and goes with the code in its place.

        let code: Vec<Pair> = pairs.iter().copied().filter(|it| new.identities[it.1].is_code).collect();
        for ((olds, news), _) in gaps(&code, 0..old.lines.len(), 0..new.lines.len()) {
            let before: Vec<usize> = olds.clone().filter(|&at| old.identities[at].is_code).collect();
            let partner = |rank: usize| {
                before.get(rank).or(before.last()).copied().unwrap_or(olds.start.saturating_sub(1))
            };
            pairs.extend(
                news.filter(|&at| new.identities[at].is_code)
                    .enumerate()
                    .map(|(rank, at)| (partner(rank), at)),
            );
        }
    } else {
        pairs.extend(moved_blocks(&old.identities, &new.identities, &pairs).concat());
    }
    pairs
}

/// The blocks that another file lost between `old` and `remaining`, and that `own` gained.
fn moved_lines(
    old: &Outline,
    remaining: Option<&Arc<Outline>>,
    own: &Outline,
    gained: &[usize],
) -> Vec<Pair> {
    let staying: FxHashSet<usize> =
        remaining.iter().flat_map(|it| equal_lines(&old.identities, &it.identities)).map(|it| it.0).collect();
    let lost: Vec<usize> = (0..old.lines.len()).filter(|at| !staying.contains(at)).collect();

    let chosen = |outline: &Outline, places: &[usize]| {
        places.iter().map(|&at| outline.identities[at]).collect::<Vec<_>>()
    };
    moved_blocks(&chosen(old, &lost), &chosen(own, gained), &[])
        .concat()
        .into_iter()
        .map(|(i, j)| (lost[i], gained[j]))
        .collect()
}
