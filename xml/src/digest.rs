//! Digests that stay the same across runs, machines and releases.

use fortdiff_tree::Tree;
use sha2::{Digest, Sha256};

/// SHA-256 over each node in preorder: its tag, its value, and the size of its subtree.
pub fn tree_digest(tree: &Tree) -> String {
    let mut digest = Sha256::new();
    for node in tree.root().subtree() {
        add(&mut digest, node.kind().tag().as_bytes());
        add(&mut digest, node.value());
        digest.update(node.size().to_le_bytes());
    }
    hex::encode(digest.finalize())
}

pub(crate) fn text_digest(text: &[u8]) -> String {
    hex::encode(Sha256::digest(text))
}

/// 96 bits of the SHA-256 of some parts.
pub(crate) fn identifier(parts: &[&[u8]]) -> String {
    let mut digest = Sha256::new();
    parts.iter().for_each(|part| add(&mut digest, part));
    hex::encode(&digest.finalize()[..12])
}

fn add(digest: &mut Sha256, part: &[u8]) {
    digest.update((part.len() as u32).to_le_bytes());
    digest.update(part);
}
