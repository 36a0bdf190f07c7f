//! Cuts the nested parts out of a script in one linear pass, and leaves a numbered variable in the place of each.
//!
//! brush-parser recurses without a bound and backtracks exponentially on nested expansions. It also ends a `$(…)` at
//! a `)` inside a here-document, which is how agents write commit messages. So it is only ever given flat text.

use std::rc::Rc;

use super::syntax::{MAX_DEPTH, TOO_DEEP};
use super::{Refusal, Verdict};

const HOLE_PREFIX: &str = "__sw_hole_";
/// How far to look for the `))` that tells arithmetic from two subshells.
const MAX_ARITHMETIC_BYTES: usize = 1024;

/// A part that was cut out. Its text is flat too.
#[derive(Clone, Debug)]
pub enum Hole {
    /// `$(…)` or backquotes.
    Script(Rc<str>),
    /// `$'…'`, or a here-document with a quoted tag.
    Literal(Rc<str>),
    /// A here-document that is expanded.
    Template(Rc<str>),
    /// Arithmetic or a `${…}` with an operator: the value is unknown, but the holes inside still run.
    Opaque(Rc<str>),
}

/// The index of the hole that a variable stands for, if it does.
pub fn hole_index(variable: &str) -> Option<usize> {
    variable.strip_prefix(HOLE_PREFIX)?.parse().ok()
}

/// Returns the flat form of `script`, and adds what was cut out to `holes`.
pub fn flatten(script: &str, holes: &mut Vec<Hole>) -> Verdict<String> {
    Scanner::new(script, holes, 0).commands(false)
}

/// A here-document whose body starts on the next line.
struct PendingDocument {
    hole: usize,
    tag: String,
    quoted: bool,
    strip_tabs: bool,
}

/// The quoted or bracketed text that is being scanned.
#[derive(Clone, Copy, PartialEq)]
enum Inside {
    DoubleQuotes,
    Document,
    Braces,
    Parentheses,
}

struct Scanner<'a> {
    rest: &'a str,
    holes: &'a mut Vec<Hole>,
    depth: usize,
}

impl<'a> Scanner<'a> {
    fn new(rest: &'a str, holes: &'a mut Vec<Hole>, depth: usize) -> Self {
        Self { rest, holes, depth }
    }

    fn next(&mut self) -> Option<char> {
        let mut chars = self.rest.chars();
        let next = chars.next();
        self.rest = chars.as_str();
        next
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let (taken, rest) = self.rest.split_at(self.rest.find(|c| !wanted(c)).unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    fn through(&mut self, quote: char) -> Verdict<&'a str> {
        let text = self.take_while(|c| c != quote);
        self.next().map(|_| text).ok_or_else(|| unclosed(quote))
    }

    fn cut(&mut self, hole: Hole) -> String {
        self.holes.push(hole);
        format!("${{{HOLE_PREFIX}{}}}", self.holes.len() - 1)
    }

    fn nested(&mut self, kind: fn(Rc<str>) -> Hole, scan: impl FnOnce(&mut Self) -> Verdict<String>) -> Verdict<Hole> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(TOO_DEEP);
        }
        let text = scan(self)?;
        self.depth -= 1;
        Ok(kind(text.into()))
    }

    /// Scans commands to the end of the text or, in a substitution, to its `)`.
    fn commands(&mut self, in_substitution: bool) -> Verdict<String> {
        let mut flat = String::new();
        let mut documents = Vec::new();
        let (mut word_start, mut brackets_in_word, mut parentheses, mut cases) = (0, 0, 0_usize, 0_usize);
        while let Some(c) = self.next() {
            if ends_word(c) {
                let (before, word) = flat.split_at(word_start);
                match word {
                    "case" if starts_command(before) => cases += 1,
                    "esac" => cases = cases.saturating_sub(1),
                    _ => {}
                }
            }
            match c {
                '#' if word_start == flat.len() => _ = self.take_while(|c| c != '\n'),
                '\\' if self.eat("\n") => {}
                '\\' => flat.extend(['\\', self.next().unwrap_or('\\')]),
                '\'' => flat.extend(["'", self.through('\'')?, "'"]),
                '"' => flat.extend(["\"", &self.text(Inside::DoubleQuotes)?, "\""]),
                '$' if self.eat("'") => flat += &self.ansi_c_string()?,
                '$' if self.rest.starts_with('"') => {}
                '$' | '`' => flat += &self.expansion(c)?,
                '<' if self.eat("<<") => flat += "<<<",
                '<' if self.eat("<") => flat.extend(["<<< ", &self.open_document(&mut documents)?, " "]),
                '\n' => {
                    flat.push(c);
                    documents.drain(..).try_for_each(|document| self.read_document(document, in_substitution))?;
                }
                '\r' if self.rest.starts_with('\n') => {}
                // Nested array subscripts make the parser backtrack; `[[` needs two.
                '[' if brackets_in_word == 2 => flat += "\\[",
                '[' => {
                    brackets_in_word += 1;
                    flat.push(c);
                }
                '(' if word_start == flat.len() && self.at_arithmetic() => {
                    let hole = self.nested(Hole::Opaque, |inner| inner.text(Inside::Parentheses))?;
                    let sections = if flat.trim_end().ends_with("for") { ";1;1" } else { "" };
                    flat.extend(["((", &self.cut(hole), sections, "))"]);
                }
                '(' => {
                    // The parser takes even `( (` for arithmetic.
                    flat += if flat.trim_end_matches([' ', '\t']).ends_with('(') { "\n(" } else { "(" };
                    parentheses += 1;
                }
                ')' if in_substitution && parentheses == 0 && cases == 0 => return Ok(flat),
                ')' => {
                    parentheses = parentheses.saturating_sub(1);
                    flat.push(c);
                }
                _ => flat.push(c),
            }
            if ends_word(c) {
                (word_start, brackets_in_word) = (flat.len(), 0);
            }
        }
        if in_substitution { Err(unclosed("$(")) } else { Ok(flat) }
    }

    /// Scans text in which only expansions count, and consumes the character that closes it.
    fn text(&mut self, inside: Inside) -> Verdict<String> {
        let bracketed = matches!(inside, Inside::Braces | Inside::Parentheses);
        let mut flat = String::new();
        let mut parentheses = 0;
        while let Some(c) = self.next() {
            match (c, inside) {
                ('"', Inside::DoubleQuotes) | ('}', Inside::Braces) => return Ok(flat),
                (')', Inside::Parentheses) if parentheses == 0 => return Ok(flat),
                (')', Inside::Parentheses) => parentheses -= 1,
                ('(', Inside::Parentheses) => parentheses += 1,
                ('"', _) if bracketed => flat += &self.text(Inside::DoubleQuotes)?,
                ('\'', Inside::Braces) => _ = self.through('\'')?,
                ('\\', _) if self.eat("\n") => {}
                ('\\', _) => flat.extend(['\\', self.next().unwrap_or('\\')]),
                ('$' | '`', _) => flat += &self.expansion(c)?,
                _ => flat.push(c),
            }
        }
        match inside {
            Inside::Document => Ok(flat),
            Inside::DoubleQuotes => Err(unclosed('"')),
            Inside::Braces => Err(unclosed("${")),
            Inside::Parentheses => Err(unclosed("((")),
        }
    }

    /// Scans what follows a `$` or an opening backquote.
    fn expansion(&mut self, opener: char) -> Verdict<String> {
        let hole = if opener == '`' {
            let script = self.unescaped_through('`', |c| matches!(c, '`' | '$' | '\\').then_some(c))?;
            self.nested(Hole::Script, |outer| Scanner::new(&script, outer.holes, outer.depth).commands(false))?
        } else if self.eat("(") {
            if self.at_arithmetic() {
                self.nested(Hole::Opaque, |inner| inner.text(Inside::Parentheses))?
            } else {
                self.nested(Hole::Script, |inner| inner.commands(true))?
            }
        } else if self.eat("{") {
            let name = self.take_while(is_name_char);
            if name.starts_with(|c: char| !c.is_ascii_digit()) && self.eat("}") {
                return Ok(format!("${{{name}}}"));
            }
            self.nested(Hole::Opaque, |inner| inner.text(Inside::Braces))?
        } else if self.rest.starts_with(is_name_char) {
            return Ok("$".into());
        } else if ["$", "@", "*", "#", "?", "!", "-"].iter().any(|special| self.eat(special)) {
            Hole::Opaque("".into())
        } else {
            return Ok("\\$".into());
        };
        Ok(self.cut(hole))
    }

    /// Whether the `(` that was just read is the first of a `((…))`.
    fn at_arithmetic(&self) -> bool {
        if !self.rest.starts_with('(') {
            return false;
        }
        let mut open = 0;
        let close = self.rest.bytes().take(MAX_ARITHMETIC_BYTES).position(|byte| {
            open += i32::from(byte == b'(') - i32::from(byte == b')');
            open == 0
        });
        close.is_some_and(|at| self.rest[at + 1..].starts_with(')'))
    }

    fn ansi_c_string(&mut self) -> Verdict<String> {
        let text = self.unescaped_through('\'', |c| match c {
            'n' => Some('\n'),
            't' => Some('\t'),
            '\\' | '\'' | '"' => Some(c),
            _ => None,
        })?;
        Ok(format!("\"{}\"", self.cut(Hole::Literal(text.into()))))
    }

    fn unescaped_through(&mut self, quote: char, unescape: fn(char) -> Option<char>) -> Verdict<String> {
        let mut text = String::new();
        loop {
            match self.next().ok_or_else(|| unclosed(quote))? {
                c if c == quote => return Ok(text),
                '\\' => match self.rest.chars().next().and_then(unescape) {
                    Some(meant) => text.extend(self.next().map(|_| meant)),
                    None => text.push('\\'),
                },
                c => text.push(c),
            }
        }
    }

    /// Reads the tag after `<<`, and reserves a hole for the body.
    fn open_document(&mut self, documents: &mut Vec<PendingDocument>) -> Verdict<String> {
        let strip_tabs = self.eat("-");
        self.take_while(|c| c == ' ' || c == '\t');
        let (mut tag, mut quoted) = (String::new(), false);
        while let Some(c) = self.rest.chars().next().filter(|&c| !ends_word(c) && c != '\r') {
            self.next();
            quoted |= matches!(c, '\'' | '"' | '\\');
            match c {
                '\'' | '"' => tag += self.through(c)?,
                '\\' => tag.extend(self.next()),
                _ => tag.push(c),
            }
        }
        documents.push(PendingDocument { hole: self.holes.len(), tag, quoted, strip_tabs });
        Ok(self.cut(Hole::Literal("".into())))
    }

    fn read_document(&mut self, document: PendingDocument, in_substitution: bool) -> Verdict {
        let mut body = String::new();
        while !self.rest.is_empty() {
            self.take_while(|c| c == '\t' && document.strip_tabs);
            // Bash lets the `)` of a substitution follow the tag on its line.
            if in_substitution
                && let Some(rest) = self.rest.strip_prefix(&document.tag)
                && rest.starts_with(')')
            {
                self.rest = rest;
                break;
            }
            let line = self.take_while(|c| c != '\n').trim_end_matches('\r');
            self.next();
            if line == document.tag {
                break;
            }
            body.extend([line, "\n"]);
        }
        self.holes[document.hole] = if document.quoted {
            Hole::Literal(body.into())
        } else {
            self.nested(Hole::Template, |outer| Scanner::new(&body, outer.holes, outer.depth).text(Inside::Document))?
        };
        Ok(())
    }
}

fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn ends_word(c: char) -> bool {
    matches!(c, ' ' | '\t' | '\n' | ';' | '&' | '|' | '(' | ')' | '<' | '>')
}

fn starts_command(before: &str) -> bool {
    let before = before.trim_end_matches([' ', '\t']);
    before.is_empty()
        || before.ends_with(['\n', ';', '&', '|', '(', ')', '{'])
        || [" do", " then", " else"].iter().any(|keyword| before.ends_with(keyword))
}

fn unclosed(opener: impl std::fmt::Display) -> Refusal {
    Refusal::unreadable(format_args!("a {opener} is never closed"))
}
