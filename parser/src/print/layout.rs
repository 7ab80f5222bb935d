//! Interprets the layouts of the label table.

use fortdiff_tree::Kind;

#[derive(Clone, Copy)]
pub(super) enum Step<'a> {
    Text(&'a str),
    Value,
    Child,
    /// All remaining children, with this between them.
    Rest(&'a str),
    Attributes,
    StopIfDone,
}

pub(super) fn steps(mut layout: &str) -> impl Iterator<Item = Step<'_>> {
    std::iter::from_fn(move || {
        let (step, length) = match layout.as_bytes().first()? {
            b'$' => (Step::Value, 1),
            b'@' => (Step::Child, 1),
            b'^' => (Step::Attributes, 1),
            b'~' => (Step::StopIfDone, 1),
            b'`' => {
                let separator = layout[1..].split('`').next()?;
                (Step::Rest(separator), separator.len() + 2)
            }
            _ => {
                let length = layout.find(['$', '@', '^', '~', '`']).unwrap_or(layout.len());
                (Step::Text(&layout[..length]), length)
            }
        };
        layout = &layout[length..];
        Some(step)
    })
}

/// The tokens that a C label's layout gives for so many children, without blanks and with `@` for each.
pub(crate) fn plain_form(kind: Kind, value: &[u8], mut children: usize) -> Vec<u8> {
    let mut form = Vec::new();
    for step in steps(kind.spec().layout) {
        match step {
            Step::Text(text) => form.extend(text.bytes()),
            Step::Value => form.extend(value),
            Step::Child => {
                form.push(b'@');
                children = children.saturating_sub(1);
            }
            Step::Rest(separator) => {
                form.extend(vec!["@"; std::mem::take(&mut children)].join(separator).bytes())
            }
            Step::StopIfDone if children == 0 => break,
            Step::StopIfDone | Step::Attributes => {}
        }
    }
    form.extend(kind.spec().end.bytes());
    form.retain(|&byte| byte != b' ');
    form
}
