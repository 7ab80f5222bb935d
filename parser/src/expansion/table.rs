//! The macros at one point of a file, when no cpp condition is decided.
//!
//! Within a branch, what it defines holds. After the `#endif`, a name that the branches left differently
//! has several *candidates*, and is not expanded.

use std::rc::Rc;

use fortdiff_tree::Language;
use rustc_hash::FxHashMap;

use crate::cpp::Definition;
use crate::text::is_name_byte;

/// More candidates than this tell nothing new.
const MAX_CANDIDATES: usize = 16;

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Macro {
    /// `None` for an object-like macro.
    pub parameters: Option<Vec<Vec<u8>>>,
    pub body: Vec<u8>,
    /// It names itself, or has an operator on which preprocessors disagree.
    is_irregular: bool,
}

/// What a name may be. `None` is a build that does not define it.
type Candidates = Vec<Option<Rc<Macro>>>;

/// A conditional whose `#endif` is still to come.
#[derive(Default)]
struct Conditional {
    /// What the names that the current branch has set were before it.
    earlier: FxHashMap<Vec<u8>, Candidates>,
    /// What each finished branch that some build takes has set.
    branches: Vec<FxHashMap<Vec<u8>, Candidates>>,
    /// No build takes the current branch.
    is_dead: bool,
    /// Every build takes one of the branches so far.
    is_exhaustive: bool,
}

#[derive(Default)]
pub(crate) struct Table {
    names: FxHashMap<Vec<u8>, Candidates>,
    /// For each first byte modulo 32, a bit for each length of a name. Most words are passed over without hashing.
    lengths: [u64; 32],
    open: Vec<Conditional>,
}

impl Macro {
    pub fn new(Definition { name, parameters, body }: &Definition, language: Language) -> Self {
        let parameters = parameters.map(|list| {
            let names =
                list.bytes[1..list.bytes.len() - 1].split(|&byte| byte == b',').map(<[u8]>::trim_ascii);
            names.filter(|name| !name.is_empty()).map(<[u8]>::to_vec).collect::<Vec<_>>()
        });
        let body = body.bytes.trim_ascii().to_vec();
        let is_parameter = parameters.iter().flatten().any(|it| it == name);
        let mut words = body.split(|&byte| !is_name_byte(byte));
        let is_irregular = words.any(|word| word == *name && !is_parameter || word == b"__VA_OPT__")
            || language == Language::Fortran && body.contains(&b'#');
        Self { parameters, body, is_irregular }
    }
}

impl Table {
    pub fn candidates(&self, name: &[u8]) -> Option<&[Option<Rc<Macro>>]> {
        if self.lengths[usize::from(name.first()? % 32)] & 1 << (name.len() % 64) == 0 {
            return None;
        }
        self.names.get(name).map(Vec::as_slice).filter(|all| all.iter().any(Option::is_some))
    }

    /// The macro that a name is in every build that gets here.
    pub fn expandable(&self, name: &[u8]) -> Option<Rc<Macro>> {
        match self.candidates(name)? {
            [Some(only)] if !only.is_irregular => Some(only.clone()),
            _ => None,
        }
    }

    pub fn is_always_defined(&self, name: &[u8]) -> bool {
        self.candidates(name).is_some_and(|all| all.iter().all(Option::is_some))
    }

    pub fn is_empty(&self) -> bool {
        self.names.is_empty()
    }

    pub fn define(&mut self, name: &[u8], definition: Option<Macro>) {
        self.set(name, vec![definition.map(Rc::new)]);
    }

    fn set(&mut self, name: &[u8], candidates: Candidates) {
        let Some(&first) = name.first() else { return };
        self.lengths[usize::from(first % 32)] |= 1 << (name.len() % 64);
        let earlier = self.names.insert(name.to_vec(), candidates).unwrap_or(vec![None]);
        if let Some(conditional) = self.open.last_mut() {
            conditional.earlier.entry(name.to_vec()).or_insert(earlier);
        }
    }

    pub fn depth(&self) -> usize {
        self.open.len()
    }

    /// Whether no build gets here.
    pub fn is_dead(&self) -> bool {
        self.open.iter().any(|it| it.is_dead)
    }

    /// `truth` is that of the condition, if it is the same in all builds.
    pub fn open(&mut self, truth: Option<bool>) {
        self.open.push(Conditional { is_dead: true, ..Conditional::default() });
        self.next_branch(truth);
    }

    pub fn next_branch(&mut self, truth: Option<bool>) {
        let Some(conditional) = self.open.last_mut() else { return };
        let undo = |(name, earlier): (Vec<u8>, Candidates)| {
            let own = self.names.insert(name.clone(), earlier).unwrap_or_default();
            (name, own)
        };
        let branch = std::mem::take(&mut conditional.earlier).into_iter().map(undo).collect();
        if !conditional.is_dead {
            conditional.branches.push(branch);
        }
        conditional.is_dead = conditional.is_exhaustive || truth == Some(false);
        conditional.is_exhaustive |= truth == Some(true);
    }

    pub fn close(&mut self) {
        // The builds that take no branch take an empty one.
        self.next_branch(Some(true));
        self.next_branch(None);
        let Some(Conditional { branches, .. }) = self.open.pop() else { return };
        let branch_count = branches.len();
        let mut merged: FxHashMap<Vec<u8>, (Candidates, usize)> = FxHashMap::default();
        for (name, candidates) in branches.into_iter().flatten() {
            let (all, count) = merged.entry(name).or_default();
            add_candidates(all, &candidates);
            *count += 1;
        }
        for (name, (mut all, count)) in merged {
            if count < branch_count {
                add_candidates(&mut all, self.names.get(&name).map_or(&[None], Vec::as_slice));
            }
            self.set(&name, all);
        }
    }
}

fn add_candidates(all: &mut Candidates, more: &[Option<Rc<Macro>>]) {
    for candidate in more {
        if all.len() < MAX_CANDIDATES && !all.contains(candidate) {
            all.push(candidate.clone());
        }
    }
}
