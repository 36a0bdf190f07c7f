//! Go's regular expressions, translated for the `regex` crate where the two differ.

use regex::RegexBuilder;
use regex_syntax::hir::{Hir, HirKind};

use crate::model::graph::Pattern;

const MAX_BYTES: usize = 4096;
/// Go's limit on a counted repetition, and on the product of nested ones.
const MAX_REPEAT: u32 = 1000;
const MAX_COMPILED_BYTES: usize = 128 << 20;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct BadPattern(String);

/// Checks `text` without compiling it, which would cost far more.
pub fn check(text: &str) -> Result<(), BadPattern> {
    let hir = regex_syntax::parse(&translate(text)?).map_err(|error| match error {
        regex_syntax::Error::Parse(error) => bad(error.kind()),
        regex_syntax::Error::Translate(error) => bad(error.kind()),
        error => bad(error),
    })?;
    if repeats(&hir) > MAX_REPEAT {
        return Err(bad(format_args!("it repeats more than {MAX_REPEAT} times")));
    }
    Ok(())
}

/// Whether `pattern` matches somewhere in `text`. A checked pattern fails only if it compiles to over 128 MiB.
pub fn is_match(pattern: &Pattern, text: &str) -> Result<bool, BadPattern> {
    let regex = RegexBuilder::new(&translate(&pattern.0)?).size_limit(MAX_COMPILED_BYTES).build().map_err(bad)?;
    Ok(regex.is_match(text))
}

fn bad(why: impl ToString) -> BadPattern {
    BadPattern(why.to_string())
}

fn repeats(hir: &Hir) -> u32 {
    let own = if let HirKind::Repetition(times) = hir.kind() { times.max.unwrap_or(times.min).max(1) } else { 1 };
    own.saturating_mul(hir.kind().subs().iter().map(repeats).max().unwrap_or(1))
}

fn translate(go: &str) -> Result<String, BadPattern> {
    if go.len() > MAX_BYTES {
        return Err(bad(format_args!("it is longer than {MAX_BYTES} bytes")));
    }
    let (mut rest, mut out) = (Rest(go), String::new());
    loop {
        if rest.eat(r"\Q") {
            let (literal, after) = rest.0.split_once(r"\E").unwrap_or((rest.0, ""));
            out += &regex::escape(literal);
            rest.0 = after;
        } else if let Some(anchor) = [r"\A", r"\z", r"\b", r"\B"].into_iter().find(|anchor| rest.eat(anchor)) {
            out += &format!("(?-u:{anchor})");
        } else if let Some(class) = rest.named_class()? {
            out += &class;
        } else if rest.0.starts_with('\\') {
            out += &escaped(rest.literal()?);
        } else {
            match rest.next() {
                None => return Ok(out),
                Some('[') => out += &rest.bracketed_class()?,
                Some('{') if !rest.continues_a_count() => out += r"\{",
                Some(c) => out.push(c),
            }
        }
    }
}

fn escaped(c: char) -> String {
    format!(r"\x{{{:x}}}", u32::from(c))
}

/// What is left of the pattern.
struct Rest<'a>(&'a str);

impl<'a> Rest<'a> {
    fn next(&mut self) -> Option<char> {
        let c = self.0.chars().next()?;
        self.0 = &self.0[c.len_utf8()..];
        Some(c)
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.0.strip_prefix(prefix).map(|after| self.0 = after).is_some()
    }

    /// The text in braces, or else the next `length` bytes.
    fn argument(&mut self, length: usize) -> Result<&'a str, BadPattern> {
        let split = if self.eat("{") { self.0.split_once('}') } else { self.0.split_at_checked(length) };
        let (argument, after) = split.ok_or_else(|| bad("an escape is incomplete"))?;
        self.0 = after;
        Ok(argument)
    }

    /// Go takes a `{` literally unless it starts `{n}`, `{n,}` or `{n,m}`.
    fn continues_a_count(&self) -> bool {
        let number = |n: &str| n == "0" || (n.starts_with(|c| c != '0') && n.bytes().all(|b| b.is_ascii_digit()));
        self.0.split_once('}').is_some_and(|(count, _)| match count.split_once(',') {
            Some((least, most)) => number(least) && (most.is_empty() || number(most)),
            None => number(count),
        })
    }

    /// `\d`, `\s` and `\w` are ASCII in Go.
    fn named_class(&mut self) -> Result<Option<String>, BadPattern> {
        let [b'\\', letter, ..] = *self.0.as_bytes() else { return Ok(None) };
        let mut negated = letter.is_ascii_uppercase();
        if !b"dswp".contains(&letter.to_ascii_lowercase()) {
            return Ok(None);
        }
        self.0 = &self.0[2..];
        let members = match letter.to_ascii_lowercase() {
            b'd' => "0-9".to_owned(),
            b's' => r"\t\n\f\r ".to_owned(),
            b'w' => "0-9A-Za-z_".to_owned(),
            _ => {
                let name = self.argument(1)?;
                negated ^= name.starts_with('^');
                format!(r"\p{{{}}}", name.trim_start_matches('^'))
            }
        };
        Ok(Some(format!("[{}{members}]", if negated { "^" } else { "" })))
    }

    /// One character, written plainly or as an escape.
    fn literal(&mut self) -> Result<char, BadPattern> {
        if !self.eat("\\") {
            return self.next().ok_or_else(|| bad("a `[` has no `]`"));
        }
        let octal = self.0.bytes().take(3).take_while(|b| (b'0'..=b'7').contains(b)).count();
        let code = if octal > 1 || self.0.starts_with('0') {
            u32::from_str_radix(self.argument(octal)?, 8).ok()
        } else {
            match self.next().ok_or_else(|| bad("it ends with a backslash"))? {
                'x' => u32::from_str_radix(self.argument(2)?, 16).ok(),
                c if c.is_ascii() && !c.is_ascii_alphanumeric() => Some(c.into()),
                'a' => Some(0x07),
                't' => Some(0x09),
                'n' => Some(0x0a),
                'v' => Some(0x0b),
                'f' => Some(0x0c),
                'r' => Some(0x0d),
                c => return Err(bad(format_args!(r"`\{c}` is not an escape"))),
            }
        };
        code.and_then(char::from_u32).ok_or_else(|| bad("an escape names no character"))
    }

    /// Every member is escaped, since `[`, `&&`, `~~` and `--` are operators only in Rust.
    fn bracketed_class(&mut self) -> Result<String, BadPattern> {
        let opening = if self.eat("^") { "[^" } else { "[" };
        let mut members = String::new();
        while members.is_empty() || !self.eat("]") {
            if let Some((name, after)) = self.0.strip_prefix("[:").and_then(|rest| rest.split_once(":]")) {
                if regex_syntax::ast::ClassAsciiKind::from_name(name.trim_start_matches('^')).is_none() {
                    return Err(bad(format_args!("`[:{name}:]` is not a class")));
                }
                members += &format!("[:{name}:]");
                self.0 = after;
            } else if let Some(class) = self.named_class()? {
                members += &class;
            } else {
                members += &escaped(self.literal()?);
                if !self.0.starts_with("-]") && self.eat("-") {
                    members += &format!("-{}", escaped(self.literal()?));
                }
            }
        }
        Ok(format!("{opening}{members}]"))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::graph::testing::seeded;

    #[test]
    fn patterns_mean_what_they_mean_in_go() {
        for (pattern, matching, other) in [
            (r"^PASS$", "PASS", "PASS\n"),
            (r"(?m)^PASS$", "a\nPASS\nb", "a PASS"),
            (r"\Qa.b[\E+c", "a.b[[c", "axb[c"),
            (r"^{x}a{,2}b{2}$", "{x}a{,2}bb", "{x}aabb"),
            (r"^[a[]+[]x]$", "a[]", "a[y"),
            (r"^[a&&b~~]+$", "a&~b", "c"),
            (r"^[+--][\s-x][a-]$", ",--", ",w-"),
            (r"^[^\D][[:upper:]]$", "1A", "aA"),
            (r"^\d\w\s\S$", "1_\té", "١_\té"),
            (r"caf\b", "café", "cafe"),
            (r"a\Bb", "ab", "a b"),
            (r"\A\<\101\x42\x{43}\t\n\r\>\z", "<ABC\t\n\r>", "ABC"),
            (r"^\pL\p{^Greek}$", "aa", "aα"),
            (r"(?i)^(?P<word>ok)[\-—]", "OK—", "OK."),
        ] {
            assert_eq!(check(pattern), Ok(()), "{pattern}");
            let parsed = Pattern(pattern.to_owned());
            assert_eq!((is_match(&parsed, matching), is_match(&parsed, other)), (Ok(true), Ok(false)), "{pattern}");
        }
    }

    #[test]
    fn what_go_refuses_is_refused() {
        for pattern in ["(", "[a", r"a\", r"(a)\1", "(?=a)", r"\Z", "[z-a]", "[[:nope:]]", "a{1001}", "(a{50}){50}"] {
            assert!(check(pattern).is_err(), "{pattern}");
        }
    }

    proptest! {
        #![proptest_config(seeded(500))]

        #[test]
        fn whatever_passes_the_check_also_compiles(pattern in r"[\\\[\]{}()^$*+?|,:&~0-2abdpxQEé-]{0,10}") {
            if check(&pattern).is_ok() {
                prop_assert!(is_match(&Pattern(pattern), "ab").is_ok());
            }
        }
    }
}
