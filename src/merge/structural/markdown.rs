//! The outline of Markdown: sections that hold paragraphs, bullets, tables and smaller sections.

use std::iter::Peekable;
use std::ops::Range;
use std::rc::Rc;

use pulldown_cmark::{Event, Options, Parser, Tag};

use super::Declined;
use super::outline::{Body, Entry, List, Order, Rank, Role};

const MAX_DEPTH: usize = 100;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Heading(u8),
    Bullet,
    Table,
    Row,
    /// Text of which the parser reports nothing, such as a link definition.
    Line,
    Other,
}

struct Block {
    kind: Kind,
    range: Range<usize>,
    /// The bullets in a bullet, or the rows of a table.
    children: Vec<Block>,
}

pub struct Prose<'a> {
    text: &'a str,
    blocks: Vec<Block>,
    is_changelog: bool,
}

impl<'a> Prose<'a> {
    pub fn new(text: &'a str, is_changelog: bool) -> Result<Self, Declined> {
        let options = Options::ENABLE_TABLES | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
        let mut blocks = Vec::new();
        let mut open: Vec<Block> = Vec::new();
        for (event, range) in Parser::new_ext(text, options).into_offset_iter() {
            let block = |kind| Block { kind, range: trim(text, range.clone()), children: Vec::new() };
            let finished = match event {
                Event::Start(Tag::List(_)) | Event::End(pulldown_cmark::TagEnd::List(_)) => None,
                Event::Start(_) if open.len() == MAX_DEPTH => return Err(Declined::TooDeep),
                Event::Start(tag) => {
                    open.push(block(kind_of(&tag)));
                    None
                }
                Event::End(_) => open.pop(),
                Event::Rule => Some(block(Kind::Other)),
                _ => None,
            };
            match (finished, open.last_mut()) {
                (Some(block), None) => blocks.push(block),
                (Some(block), Some(parent)) => {
                    if matches!((parent.kind, block.kind), (Kind::Bullet, Kind::Bullet) | (Kind::Table, Kind::Row)) {
                        parent.children.push(block);
                    }
                }
                (None, _) => {}
            }
        }
        Ok(Self { text, blocks: with_unreported_lines(text, blocks), is_changelog })
    }

    pub fn outline(&self) -> Body<'a> {
        let mut end = 0;
        let entries = self.section(&mut self.blocks.iter().peekable(), 0, &mut end);
        let list = List { kind: "section", entries, tail: &self.text[end..], ..List::default() };
        Body { lists: vec![(0..self.text.len(), Rc::new(list))], ..Body::plain(self.text) }
    }

    /// The entries up to the next heading of `level` or above. `end` follows the end of the last one.
    fn section<'b>(
        &self,
        blocks: &mut Peekable<impl Iterator<Item = &'b Block>>,
        level: u8,
        end: &mut usize,
    ) -> Vec<Entry<'a>> {
        let mut entries = Vec::new();
        while let Some(block) = blocks.next_if(|block| !matches!(block.kind, Kind::Heading(next) if next <= level)) {
            let start = block.range.start.max(*end);
            let lead = &self.text[*end..start];
            let (head_end, kind, inner) = if let Kind::Heading(level) = block.kind {
                *end = block.range.end.max(start);
                (*end, "section", self.section(blocks, level, end))
            } else {
                let head_end = self.head_end(block).max(start);
                *end = head_end;
                let children = if head_end < block.range.end { &block.children[..] } else { &[] };
                (head_end, "nested", self.section(&mut children.iter().peekable(), 0, end))
            };
            let list = List { kind, entries: inner, ..List::default() };
            let body = Body {
                lists: vec![(head_end - start..*end - start, Rc::new(list))],
                ..Body::plain(&self.text[start..*end])
            };
            let (kind, role) = self.role(block.kind, &self.text[start..head_end]);
            entries.push(Entry { kind, lead, body, role, ..Entry::default() });
        }
        entries
    }

    /// Where the block's own text ends. Children count only if nothing follows or parts them.
    fn head_end(&self, block: &Block) -> usize {
        let (Some(first), Some(last)) = (block.children.first(), block.children.last()) else { return block.range.end };
        let touch = |pair: &[Block]| {
            self.text.get(pair[0].range.end..pair[1].range.start).is_some_and(|gap| gap.trim().is_empty())
        };
        if last.range.end == block.range.end && block.children.windows(2).all(touch) {
            self.text[..first.range.start].trim_ascii_end().len()
        } else {
            block.range.end
        }
    }

    fn role(&self, kind: Kind, head: &str) -> (&'static str, Role) {
        let keyed =
            |key: &str| Role { key: Some(key.to_owned()), shared: self.is_changelog, compact: true, ..Role::free() };
        match kind {
            Kind::Heading(level) => {
                let title = head.lines().next().unwrap_or_default().trim_matches(['#', ' ']);
                let role = Role {
                    shared: self.is_changelog || level == 1,
                    ..Role::named(format!("{} {title}", "#".repeat(level.into())))
                };
                let is_title = level == 1 && !self.is_changelog;
                (
                    "section",
                    role.ranked(Rank::Section(u8::MAX - level)).also_defining(is_title.then(|| "the title".to_owned())),
                )
            }
            Kind::Bullet if head.starts_with(|c: char| c.is_ascii_digit()) && !self.is_changelog => {
                ("step", Role::default())
            }
            Kind::Bullet => ("bullet", keyed(head)),
            Kind::Row => ("row", keyed(head.trim_start_matches('|').split('|').next().unwrap_or_default().trim())),
            Kind::Line => (
                "line",
                head.split_once("]:")
                    .map_or_else(Role::default, |(label, _)| Role { compact: true, ..Role::named(label) }),
            ),
            Kind::Table => ("table", keyed(head).ordered(Order::Fixed)),
            Kind::Other if self.is_changelog => ("paragraph", Role::free()),
            Kind::Other => ("paragraph", Role::default()),
        }
    }
}

fn kind_of(tag: &Tag) -> Kind {
    match tag {
        Tag::Heading { level, .. } => Kind::Heading(*level as u8),
        Tag::Item => Kind::Bullet,
        Tag::Table(_) => Kind::Table,
        Tag::TableRow => Kind::Row,
        _ => Kind::Other,
    }
}

fn trim(text: &str, range: Range<usize>) -> Range<usize> {
    let start = range.end - text[range.clone()].trim_ascii_start().len();
    start..start + text[range].trim_ascii().len()
}

fn with_unreported_lines(text: &str, blocks: Vec<Block>) -> Vec<Block> {
    let mut all = Vec::new();
    let mut at = 0;
    for block in blocks.into_iter().map(Some).chain([None]) {
        let until = block.as_ref().map_or(text.len(), |block| block.range.start.max(at));
        for line in text[at..until].split_inclusive('\n') {
            let range = trim(text, at..at + line.len());
            at += line.len();
            all.extend((!range.is_empty()).then_some(Block { kind: Kind::Line, range, children: Vec::new() }));
        }
        at = block.as_ref().map_or(at, |block| block.range.end.max(at));
        all.extend(block);
    }
    all
}
