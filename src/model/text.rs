//! Shortening text from users and agents, and making it safe to show.

use std::borrow::Cow;

/// Whether the character reorders the text after it, with which code can read as what it is not.
pub fn reorders(c: char) -> bool {
    matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Spells out the characters that could drive a terminal or reorder a line. Line feeds and tabs stay.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_unsafe = |c: char| (c.is_control() && c != '\n' && c != '\t') || reorders(c);
    if !text.contains(is_unsafe) {
        return Cow::Borrowed(text);
    }
    let mut safe = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        if is_unsafe(c) { safe.extend(c.escape_default()) } else { safe.push(c) }
    }
    Cow::Owned(safe)
}

/// The text on one printable line of at most `width` characters.
pub fn one_line(text: &str, width: usize) -> String {
    let words = text.split_whitespace().flat_map(|word| std::iter::once(' ').chain(word.chars())).skip(1);
    let joined: String = words.take(width + 1).collect();
    let line = printable(&joined);
    if line.chars().count() <= width {
        return line.into_owned();
    }
    line.chars().take(width.saturating_sub(1)).chain(['…']).collect()
}

/// The body, after its title and `separator` unless the title is only the start of the body.
pub fn titled(title: &str, separator: &str, body: &str) -> String {
    if opens_with(body, title) { body.to_owned() } else { format!("{title}{separator}{body}") }
}

/// The title may have been shortened.
pub fn opens_with(body: &str, title: &str) -> bool {
    body.starts_with(title.trim_end_matches('…'))
}

/// The first `limit` bytes or so.
pub fn head(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit { text.into() } else { format!("{} […]", &text[..text.floor_char_boundary(limit)]).into() }
}

/// The last `limit` bytes or so, which is where a command's output says what went wrong.
pub fn tail(text: &str, limit: usize) -> Cow<'_, str> {
    let text = text.trim_end();
    if text.len() <= limit {
        return Cow::Borrowed(text);
    }
    Cow::Owned(format!("[…]\n{}", &text[text.ceil_char_boundary(text.len() - limit)..]))
}

/// Lower-case ASCII words joined by `-`, which are safe in a file's name, a URI and a diagram.
pub fn is_kebab_case(name: &str) -> bool {
    let is_word = |word: &str| !word.is_empty() && word.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit());
    name.split('-').all(is_word)
}

/// What follows the bullet or the number, if the line starts an item of a Markdown list.
pub fn list_item(line: &str) -> Option<&str> {
    let line = line.trim_start();
    let after_number = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let rest = if after_number == line {
        line.strip_prefix(['-', '*', '+', '•'])?
    } else {
        after_number.strip_prefix(['.', ')'])?
    };
    rest.starts_with(char::is_whitespace).then(|| rest.trim())
}

/// A hand-written file's text, with a line feed at the end of each line. In a file that has line feeds, a lone
/// carriage return is content.
pub fn with_line_feeds(text: &str) -> String {
    text.replace(if text.contains('\n') { "\r\n" } else { "\r" }, "\n")
}

/// For an error in a YAML file: white space that looks plain and is not, for which the parser may blame another line.
pub fn odd_space_note(text: &str) -> String {
    let fault = |line: &str| {
        let is_tabbed = line.starts_with('\t') && !line.trim().is_empty();
        let tab = is_tabbed.then_some("is indented with a tab; use spaces");
        line.contains('\u{a0}').then_some("has a no-break space; type a plain one").or(tab)
    };
    let mut lines = text.lines().zip(1..);
    lines.find_map(|(line, number)| Some(format!(" (line {number} {})", fault(line)?))).unwrap_or_default()
}

/// `1 task`, `2 tasks`.
pub fn count(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}

/// A list for a sentence, cut short when it is long.
pub fn list<T: std::fmt::Display>(items: &[T]) -> String {
    const SHOWN: usize = 8;
    let shown = items.iter().take(SHOWN).map(T::to_string).collect::<Vec<_>>().join(", ");
    if items.len() > SHOWN { format!("{shown} and {} more", items.len() - SHOWN) } else { shown }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_sequences_are_spelled_out() {
        assert_eq!(printable("a\u{202e}b"), "a\\u{202e}b");
        assert_eq!(printable("a\x1b[2Jb\u{9b}\r\nc\td"), "a\\u{1b}[2Jb\\u{9b}\nc\td");
    }

    #[test]
    fn long_text_is_cut_between_characters() {
        assert_eq!(one_line("één\n twee  drie", 8), "één twe…");
        assert_eq!(tail("ééé", 3), "[…]\né");
    }
}
