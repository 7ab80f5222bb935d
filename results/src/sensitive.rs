//! Text from the user's source, which an output can read only by passing the user's [`Disclosure`].
//!
//! These types have no `Display`, `Deref` or `Serialize`, and their `Debug` shows nothing. So a field
//! that has one of them cannot reach a report by accident.

use std::borrow::Cow;
use std::fmt;

use fortdiff_diff::Disclosure;

/// A value that quotes the source or is derived from it. Anonymized, it is empty.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Sensitive<T = String>(T);

impl<T> From<T> for Sensitive<T> {
    fn from(value: T) -> Self {
        Self(value)
    }
}

impl From<&str> for Sensitive {
    fn from(text: &str) -> Self {
        Self(text.to_owned())
    }
}

impl<T> fmt::Debug for Sensitive<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("Sensitive(..)")
    }
}

impl<T> Sensitive<T> {
    pub(crate) fn get(&self, disclosure: Disclosure) -> Option<&T> {
        match disclosure {
            Disclosure::Full => Some(&self.0),
            Disclosure::Anonymized => None,
        }
    }
}

impl Sensitive<String> {
    pub fn reveal(&self, disclosure: Disclosure) -> &str {
        self.get(disclosure).map_or("", String::as_str)
    }
}

impl<T> Sensitive<Option<T>> {
    pub fn reveal(&self, disclosure: Disclosure) -> Option<&T> {
        self.get(disclosure)?.as_ref()
    }
}

impl<T> Sensitive<Vec<T>> {
    pub fn reveal(&self, disclosure: Disclosure) -> &[T] {
        self.get(disclosure).map_or(&[], Vec::as_slice)
    }
}

impl<T> Extend<T> for Sensitive<Vec<T>> {
    fn extend<I: IntoIterator<Item = T>>(&mut self, items: I) {
        self.0.extend(items);
    }
}

/// The names of nested units, such as `m::step`. Anonymized, that is `_::_`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnitPath(Sensitive);

impl<T: Into<String>> From<T> for UnitPath {
    fn from(path: T) -> Self {
        Self(Sensitive(path.into()))
    }
}

impl UnitPath {
    pub fn reveal(&self, disclosure: Disclosure) -> Cow<'_, str> {
        let Sensitive(path) = &self.0;
        if disclosure == Disclosure::Full || path.is_empty() {
            return path.into();
        }
        vec!["_"; path.split("::").count()].join("::").into()
    }
}

/// For each loop around a dependence, from the outermost: a distance, or `<`, `>`, `<=`, `>=` or `*`.
/// A distance gives away the literals in a subscript, so anonymized it is only its direction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DistanceVector(Sensitive<Vec<String>>);

impl FromIterator<String> for DistanceVector {
    fn from_iter<I: IntoIterator<Item = String>>(entries: I) -> Self {
        Self(Sensitive(entries.into_iter().collect()))
    }
}

impl DistanceVector {
    pub fn reveal(&self, disclosure: Disclosure) -> Vec<&str> {
        let Sensitive(entries) = &self.0;
        let shown = entries.iter().map(|entry| match (disclosure, entry.parse::<i128>()) {
            (Disclosure::Anonymized, Ok(1..)) => "<",
            (Disclosure::Anonymized, Ok(..=-1)) => ">",
            _ => entry,
        });
        shown.collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn anonymizing_keeps_only_nesting_and_directions() {
        let paths = ["m::step", ""].map(UnitPath::from);
        assert_eq!(paths.each_ref().map(|path| path.reveal(Disclosure::Anonymized)), ["_::_", ""]);
        let vector: DistanceVector = ["0", "12", "-3", "*"].map(String::from).into_iter().collect();
        assert_eq!(vector.reveal(Disclosure::Anonymized), ["0", "<", ">", "*"]);
        assert_eq!(vector.reveal(Disclosure::Full), ["0", "12", "-3", "*"]);
        assert!(!format!("{paths:?}{vector:?}").contains(['m', '1']));
    }
}
