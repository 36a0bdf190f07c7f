//! Finds how each placeholder of a shell command is quoted.
//!
//! `sh` is dash on some systems and bash on others, so a place is refused if either would evaluate a value there, or
//! if they would read it differently.

use super::Error;
use crate::model::graph::{Part, Template};

/// Stands for a placeholder. UTF-8 never holds this byte.
const HOLE: u8 = 0xff;
const MAX_NESTING: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quoting {
    None,
    /// In double quotes, or in a here-document that expands variables.
    Double,
    Single,
}

/// The quoting of each placeholder, in order.
pub fn of(command: &Template) -> Result<Vec<Quoting>, Error> {
    if command.placeholders().next().is_none() {
        return Ok(Vec::new());
    }
    let bytes = command.0.iter().flat_map(|part| match part {
        Part::Text(text) => text.as_bytes(),
        Part::Value(_) => &[HOLE],
    });
    let bytes: Vec<u8> = bytes.copied().collect();
    let mut scanner = Scanner { rest: &bytes, found: Vec::new(), refusal: None, doubt: None, depth: 0 };
    scanner.commands(false);
    let placed = command.placeholders().zip(scanner.found);
    placed.map(|(hole, found)| found.map_err(|place| Error::Misplaced { placeholder: hole.clone(), place })).collect()
}

struct Scanner<'a> {
    rest: &'a [u8],
    found: Vec<Result<Quoting, &'static str>>,
    /// Why the construct being read can hold no placeholder.
    refusal: Option<&'static str>,
    /// Why the quoting of all that follows is uncertain.
    doubt: Option<&'static str>,
    depth: usize,
}

struct HereDocument {
    end: Vec<u8>,
    expands: bool,
    strips_tabs: bool,
}

impl<'a> Scanner<'a> {
    /// Every byte is consumed here, so that no placeholder goes unrecorded.
    fn next(&mut self, quoting: Quoting) -> Option<u8> {
        let byte = *self.rest.split_off_first()?;
        if byte == HOLE {
            self.found.push(self.refusal.or(self.doubt).map_or(Ok(quoting), Err));
        }
        Some(byte)
    }

    fn skip(&mut self, count: usize, quoting: Quoting) {
        for _ in 0..count.min(self.rest.len()) {
            self.next(quoting);
        }
    }

    fn eat(&mut self, prefix: &[u8]) -> bool {
        self.rest.strip_prefix(prefix).map(|after| self.rest = after).is_some()
    }

    fn distance_to(&self, end: u8) -> usize {
        self.rest.iter().position(|&byte| byte == end).unwrap_or(self.rest.len())
    }

    /// The distance to the first `end` that no backslash escapes.
    fn distance_to_unescaped(&self, end: u8) -> usize {
        let mut at = 0;
        while at < self.rest.len() && self.rest[at] != end {
            at += if self.rest[at] == b'\\' { 2 } else { 1 };
        }
        at.min(self.rest.len())
    }

    fn nested(&mut self, refusal: Option<&'static str>, read: impl FnOnce(&mut Self)) {
        if self.depth == MAX_NESTING {
            self.doubt = Some("in or after quoting that is nested this deeply");
            return self.skip(self.rest.len(), Quoting::None);
        }
        let outer = self.refusal;
        (self.refusal, self.depth) = (outer.or(refusal), self.depth + 1);
        read(self);
        (self.refusal, self.depth) = (outer, self.depth - 1);
    }

    fn refuse(&mut self, count: usize, place: &'static str) {
        self.nested(Some(place), |scanner| scanner.skip(count, Quoting::None));
    }

    /// Reads the next `length` bytes as if they were all the text.
    fn within(&mut self, length: usize, read: impl FnOnce(&mut Self)) {
        let (inside, after) = self.rest.split_at(length);
        self.rest = inside;
        self.nested(None, read);
        self.rest = after;
    }

    /// Reads commands to the end of the text, or to the `)` of a `$(`.
    fn commands(&mut self, in_substitution: bool) {
        let (mut documents, mut parentheses, mut starts_word) = (Vec::new(), 0usize, true);
        loop {
            if self.eat(b"\\\n") {
                continue;
            }
            if starts_word {
                self.word_start(in_substitution);
            }
            let Some(byte) = self.next(Quoting::None) else { return };
            starts_word = ends_word(byte);
            match byte {
                b'(' => parentheses += 1,
                b')' if parentheses == 0 && in_substitution => return,
                b')' => parentheses = parentheses.saturating_sub(1),
                b'<' if !self.eat(b"<<") && self.eat(b"<") => documents.push(self.here_document_start()),
                b'\n' => documents.drain(..).for_each(|document| self.here_document(&document)),
                _ => self.unquoted(byte),
            }
        }
    }

    /// Reads the constructs that are special only at the start of a word.
    fn word_start(&mut self, in_substitution: bool) {
        let name = self.rest.iter().take_while(|&&byte| byte.is_ascii_alphanumeric() || byte == b'_').count();
        if self.rest.starts_with(b"#") {
            self.skip(self.distance_to(b'\n'), Quoting::None);
        } else if self.rest.starts_with(b"((") {
            self.eat(b"(");
            self.enclosed(b'(', b')', "in arithmetic");
        } else if self.rest.starts_with(b"[[ ") {
            self.eat(b"[");
            self.enclosed(b'[', b']', "in `[[ ]]`, where bash may evaluate it");
        } else if name > 0 && self.rest.get(name) == Some(&b'[') {
            self.skip(name + 1, Quoting::None);
            self.enclosed(b'[', b']', "in a subscript, where bash evaluates it");
        } else if in_substitution && &self.rest[..name] == b"case" && self.rest.get(name).is_some_and(|&b| ends_word(b))
        {
            self.doubt = Some("after a `case` inside `$( )`, whose `)` shells read differently");
        }
    }

    /// Reads what `byte` opens outside quotes.
    fn unquoted(&mut self, byte: u8) {
        match byte {
            b'\'' => self.skip(self.distance_to(b'\'') + 1, Quoting::Single),
            b'"' => self.nested(None, |scanner| scanner.expanding_text(Some(b'"'))),
            b'$' if self.eat(b"'") => {
                let length = self.distance_to_unescaped(b'\'');
                if length != self.distance_to(b'\'') {
                    self.doubt = Some(r"after a `\'` inside `$'…'`, which shells read differently");
                }
                self.refuse(length + 1, "in `$'…'`");
            }
            _ => self.expansion(byte, false),
        }
    }

    /// Reads what `byte` opens both inside and outside double quotes.
    fn expansion(&mut self, byte: u8, quoted: bool) {
        while byte == b'$' && self.eat(b"\\\n") {}
        match byte {
            b'\\' => self.refuse(1, "after a backslash"),
            b'`' => {
                let length = self.distance_to_unescaped(b'`');
                if quoted || self.rest[..length].contains(&b'\\') {
                    self.refuse(length, "in backticks that are quoted or hold a backslash");
                } else {
                    self.within(length, |scanner| scanner.commands(false));
                }
                self.eat(b"`");
            }
            b'$' if self.eat(b"$") => {}
            b'$' if self.rest.starts_with(&[HOLE]) => self.refuse(1, "right after `$`"),
            b'$' if self.eat(b"(") => match self.rest.first() {
                Some(b'(') => self.enclosed(b'(', b')', "in arithmetic"),
                _ => self.nested(None, |scanner| scanner.commands(true)),
            },
            b'$' if self.eat(b"[") => self.enclosed(b'[', b']', "in arithmetic"),
            b'$' if self.eat(b"{") => {
                if quoted && self.rest[..self.distance_to(b'}')].iter().filter(|&&b| b == b'\'').count() % 2 == 1 {
                    self.doubt = Some("after a lone `'` inside `\"${ }\"`, which shells read differently");
                }
                self.enclosed(b'}', b'}', "in `${ }`");
            }
            _ => {}
        }
    }

    fn expanding_text(&mut self, end: Option<u8>) {
        while let Some(byte) = self.next(Quoting::Double).filter(|&byte| Some(byte) != end) {
            self.expansion(byte, true);
        }
    }

    /// Reads through the `close` that matches an `open` already read, refusing any placeholder on the way.
    fn enclosed(&mut self, open: u8, close: u8, place: &'static str) {
        self.nested(Some(place), |scanner| {
            let mut unclosed = 1;
            while unclosed > 0 {
                match scanner.next(Quoting::None) {
                    None => return,
                    Some(byte) if byte == close => unclosed -= 1,
                    Some(byte) if byte == open => unclosed += 1,
                    Some(byte) => scanner.unquoted(byte),
                }
            }
        });
    }

    /// Reads the word after `<<`.
    fn here_document_start(&mut self) -> HereDocument {
        let mut document = HereDocument { end: Vec::new(), expands: true, strips_tabs: self.eat(b"-") };
        while self.eat(b" ") || self.eat(b"\t") {}
        self.nested(Some("in the end marker of a here-document"), |scanner| {
            while let Some(&byte) = scanner.rest.first().filter(|&&byte| !ends_word(byte)) {
                let is_quote = b"\\'\"".contains(&byte) && scanner.eat(&[byte]);
                let length = if is_quote && byte != b'\\' { scanner.distance_to(byte) } else { 1 };
                document.expands &= !is_quote;
                document.end.extend(scanner.rest.iter().take(length));
                scanner.skip(length + usize::from(is_quote && byte != b'\\'), Quoting::None);
            }
        });
        document
    }

    fn here_document(&mut self, document: &HereDocument) {
        let (mut length, mut continued) = (0, false);
        for line in self.rest.split_inclusive(|&byte| byte == b'\n') {
            let tabs = line.iter().take_while(|&&byte| document.strips_tabs && byte == b'\t').count();
            let content = line[tabs..].strip_suffix(b"\n").unwrap_or(&line[tabs..]);
            if content == document.end && !continued {
                break;
            }
            continued = document.expands && content.iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1;
            length += line.len();
        }
        if document.expands {
            self.within(length, |scanner| scanner.expanding_text(None));
        } else {
            self.refuse(length, "in a here-document whose end marker is quoted");
        }
        self.skip(self.distance_to(b'\n') + 1, Quoting::None);
    }
}

fn ends_word(byte: u8) -> bool {
    b" \t\n;&|<>()".contains(&byte)
}
