//! Analyses a file for which no other is known.

use std::sync::Arc;

use fortdiff_diff::Phrasing;
use fortdiff_results::{CodeDiff, Explanation, Survey};
use fortdiff_semantics::index::{Index, Presence, Version};
use fortdiff_tree::Document;

use crate::{Compared, Context, Extras, Settings};

pub fn survey(document: Arc<Document>, phrasing: Phrasing, extras: Extras) -> Survey {
    let (no_files, settings) = (Vec::new(), Settings::default());
    let mut index = Index::new(&no_files);
    let file = index.add(Default::default(), Presence::Both, document);
    Context::new(&index, &settings, phrasing).survey(index.parsed(file), extras)
}

pub fn explain(code: &CodeDiff, phrasing: Phrasing) -> Explanation {
    let (no_files, settings) = (Vec::new(), Settings::default());
    let mut index = Index::new(&no_files);
    let old = index.add(Default::default(), Presence::Only(Version::Old), code.old.clone());
    let new = index.add(Default::default(), Presence::Only(Version::New), code.new.clone());
    let compared = Compared { code, old: index.parsed(old), new: index.parsed(new) };
    let context = Context::new(&index, &settings, phrasing);
    context.explain(compared, &context.impact(&[compared]))
}
