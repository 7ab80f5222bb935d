//! A label: a kind and its value.

use std::borrow::Cow;

use crate::{Kind, OclArguments, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Label<'a> {
    pub kind: Kind,
    /// Normalized bytes, whose meaning the kind's [`Value`] gives. Empty where there is none.
    pub value: &'a [u8],
}

impl<'a> Label<'a> {
    /// The typed attributes, as name and text. An absent one is left out.
    pub fn attributes(self) -> Vec<(Cow<'static, str>, Cow<'a, [u8]>)> {
        match self.kind.spec().value {
            _ if self.value.is_empty() => Vec::new(),
            Value::None => Vec::new(),
            Value::Name(key) | Value::Literal(key) | Value::Syntax(key) => {
                vec![(key.into(), self.value.into())]
            }
            Value::Ocl(shape) => {
                let arguments = shape.read(self.value).unwrap_or_default();
                arguments.into_iter().map(|argument| (argument.key, argument.text)).collect()
            }
        }
    }

    /// The programmer's names that the label itself mentions.
    pub fn names(self) -> Vec<Cow<'a, [u8]>> {
        match self.kind.spec().value {
            Value::Name(_) if !self.value.is_empty() => vec![self.value.into()],
            Value::Ocl(shape) => {
                let arguments = shape.read(self.value).unwrap_or_default();
                let names = arguments.into_iter().filter(|argument| argument.is_name);
                names.map(|argument| argument.text).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Whether a label in a template is for its engine, wholly or in a part such as `_${kind}$`.
    pub fn is_unevaluated(self) -> bool {
        let is_text = matches!(self.kind, Kind::String | Kind::Hollerith);
        self.kind.is_template() || !is_text && self.value.iter().any(|byte| b"{@".contains(byte))
    }

    /// The label without any name or literal of the source.
    #[inline]
    pub fn anonymized(self) -> Self {
        match self.kind.spec().value {
            Value::Syntax(_) | Value::Ocl(OclArguments::Relation) => self,
            _ => Self { value: b"", ..self },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn anonymizing_keeps_operators_and_drops_names() {
        let plus = Label { kind: Kind::Binary, value: b"+" };
        let name = Label { kind: Kind::Name, value: b"secret" };
        assert_eq!(plus.anonymized(), plus);
        assert!(name.anonymized().attributes().is_empty());
    }

    #[test]
    fn an_ocl_label_lists_its_names_but_not_its_numbers() {
        let merge = Label { kind: Kind::OclArrayMerge, value: b"c:a,b" };
        assert_eq!(merge.names(), [b"c".as_slice(), b"a", b"b"]);
        assert!(Label { kind: Kind::OclUnroll, value: b"4" }.names().is_empty());
    }
}
