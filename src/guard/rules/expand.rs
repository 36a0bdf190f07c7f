//! Turns a word as written into the arguments that a program would get, judging any commands inside it.

use brush_parser::word::{self, Parameter, ParameterExpr, WordPiece, WordPieceWithSource};

use super::flatten::{Hole, hole_index};
use super::syntax::parser_options;
use super::walk::Shell;
use super::{Refusal, UNKNOWN, Verdict};

/// Marks where an unquoted expansion breaks a word in two.
const FIELD_BREAK: char = '\u{1f}';
/// Brace expansion stops here, and the remaining braces stay text.
const MAX_ALTERNATIVES: usize = 64;
const MAX_BRACED_BYTES: usize = 1024;

impl Shell<'_> {
    /// Expands a word in a place where it stays one word, such as an assignment.
    pub fn word(&mut self, raw: &str) -> Verdict<String> {
        self.expand(raw, false)
    }

    /// Expands a word of a command line.
    pub fn fields(&mut self, raw: &str) -> Verdict<Vec<String>> {
        let mut fields = Vec::new();
        for alternative in expand_braces(raw) {
            let text = self.expand(&alternative, true)?;
            if text.is_empty() && raw.contains(['"', '\'']) {
                fields.push(text);
            } else {
                fields.extend(text.split(FIELD_BREAK).filter(|field| !field.is_empty()).map(String::from));
            }
        }
        Ok(fields)
    }

    /// Expands text in which quotes are ordinary characters.
    pub fn document(&mut self, flat: &str) -> Verdict<String> {
        self.spend(flat.len())?;
        self.pieces(&word::parse_heredoc(flat, &parser_options()).map_err(Refusal::unreadable)?, false)
    }

    fn expand(&mut self, raw: &str, split: bool) -> Verdict<String> {
        let (start, rest) = match raw.split_at(raw.find('/').unwrap_or(raw.len())) {
            ("~", rest) => (self.get("HOME"), rest),
            ("~+", rest) => (self.get("PWD"), rest),
            ("~-", rest) => (self.get("OLDPWD"), rest),
            // Some user's home: where it is matters less than that it is not the worktree.
            (user, _) if user.starts_with('~') => ("/", raw),
            _ => ("", raw),
        };
        let start = start.to_owned();
        self.spend(start.len() + rest.len())?;
        if !rest.contains(['\'', '"', '\\', '$']) {
            return Ok(start + rest);
        }
        let pieces = word::parse(rest, &parser_options()).map_err(|_| Refusal::unreadable("a malformed word"))?;
        Ok(start + &self.pieces(&pieces, split)?)
    }

    fn pieces(&mut self, pieces: &[WordPieceWithSource], split: bool) -> Verdict<String> {
        let mut text = String::new();
        for WordPieceWithSource { piece, .. } in pieces {
            match piece {
                WordPiece::Text(plain) | WordPiece::SingleQuotedText(plain) => text += plain,
                WordPiece::EscapeSequence(escape) => text += &escape[1..],
                WordPiece::DoubleQuotedSequence(inner) => text += &self.pieces(inner, false)?,
                WordPiece::ParameterExpansion(ParameterExpr::Parameter { parameter, .. }) => {
                    let value = self.parameter(parameter)?;
                    self.spend(value.len())?;
                    text.extend(value.chars().map(|c| if split && c.is_ascii_whitespace() { FIELD_BREAK } else { c }));
                }
                // `flatten` has cut out every other kind.
                _ => text += UNKNOWN,
            }
        }
        Ok(text)
    }

    fn parameter(&mut self, parameter: &Parameter) -> Verdict<String> {
        let name = match parameter {
            Parameter::Named(name) => name,
            Parameter::Positional(number) => &number.to_string(),
            _ => return Ok(UNKNOWN.into()),
        };
        match hole_index(name).and_then(|index| self.holes.get(index)).cloned() {
            None => Ok(self.get(name).into()),
            Some(Hole::Literal(text)) => Ok(text.to_string()),
            Some(Hole::Template(flat)) => self.deeper(|shell| shell.document(&flat)),
            Some(Hole::Opaque(flat)) => self.deeper(|shell| shell.document(&flat)).map(|_| UNKNOWN.into()),
            Some(Hole::Script(flat)) => {
                Ok(self.subshell(|shell| shell.flat_script(&flat))?.trim_end_matches('\n').into())
            }
        }
    }
}

/// Expands `a{b,c}` in a word without quotes.
fn expand_braces(raw: &str) -> Vec<String> {
    let mut words = vec![raw.to_owned()];
    if raw.len() > MAX_BRACED_BYTES || raw.contains(['\'', '"', '\\']) {
        return words;
    }
    let mut index = 0;
    while index < words.len() && words.len() < MAX_ALTERNATIVES {
        match first_alternatives(&words[index]) {
            Some(alternatives) => _ = words.splice(index..=index, alternatives),
            None => index += 1,
        }
    }
    words
}

fn first_alternatives(word: &str) -> Option<Vec<String>> {
    word.match_indices('{').find_map(|(open, _)| {
        let (list, after) = word[open + 1..].split_once('}')?;
        let is_innermost_list = list.contains(',') && !list.contains('{');
        is_innermost_list.then(|| list.split(',').map(|choice| [&word[..open], choice, after].concat()).collect())
    })
}
