//! The names in text that has no tree of its own, such as a cpp line or a format.

/// Many compilers allow `$` in a name, and to others it ends one. So a word with one comes whole and in parts.
pub fn possible_names(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let words = text.split(|&byte| !byte.is_ascii_alphanumeric() && !b"_$".contains(&byte));
    let with_parts = words.flat_map(|word| {
        let parts = word.split(|&byte| byte == b'$').filter(|part| part.len() < word.len());
        std::iter::once(word).chain(parts)
    });
    with_parts.filter(|name| !name.is_empty())
}

#[cfg(test)]
mod tests {
    use super::possible_names;

    #[test]
    fn a_word_with_a_dollar_comes_whole_and_in_parts() {
        let names: Vec<&[u8]> = possible_names(b"defined(sys$io) && n_1 > 2").collect();
        assert_eq!(names, ["defined", "sys$io", "sys", "io", "n_1", "2"].map(str::as_bytes));
    }
}
