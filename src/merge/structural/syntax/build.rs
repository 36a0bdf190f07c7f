//! Turns a syntax tree into an outline.
//!
//! Grammars hang a comment on whichever node is open, so comments are given to entries here by position alone.

use std::ops::Range;
use std::rc::Rc;

use super::super::outline::{Body, Entry, List, Role, Separator, column};
use super::node::Node;
use super::{Frame, Parsed, Shape};

pub fn outline<'t>(parsed: &'t Parsed<'t>) -> Body<'t> {
    Builder { parsed, text: parsed.text }.body(0..parsed.text.len(), &[parsed.root()])
}

/// The nodes of one entry.
#[derive(Default)]
struct Group<'t> {
    attributes: Vec<Node<'t>>,
    nodes: Vec<Node<'t>>,
    comma: Option<Node<'t>>,
}

struct Builder<'t> {
    parsed: &'t Parsed<'t>,
    text: &'t str,
}

type Lists<'t> = Vec<(Range<usize>, Rc<List<'t>>)>;

impl<'t> Builder<'t> {
    /// The body may reach past `range`, to a comment that an inner list took for its last entry.
    fn body(&self, range: Range<usize>, nodes: &[Node<'t>]) -> Body<'t> {
        let mut lists = Vec::new();
        nodes.iter().for_each(|&node| self.find_lists(node, range.start, &mut lists));
        let end = lists.last().map_or(range.end, |(place, _)| place.end.max(range.end));
        for (place, _) in &mut lists {
            *place = place.start - range.start..place.end - range.start;
        }
        let token = |at| self.parsed.token_starts.partition_point(|&start| start < at);
        let tokens = &self.parsed.tokens[token(range.start)..token(end)];
        Body {
            text: &self.text[range.start..end],
            lists,
            tokens: (!self.parsed.grammar.indentation_matters).then_some(tokens),
        }
    }

    fn find_lists(&self, node: Node<'t>, floor: usize, lists: &mut Lists<'t>) {
        let floor = lists.last().map_or(floor, |(place, _)| place.end);
        match (self.parsed.grammar.list)(node) {
            Some(shape) => lists.extend(self.list(&shape, floor).filter(|(place, _)| place.start >= floor)),
            None => node.children().for_each(|child| self.find_lists(child, floor, lists)),
        }
    }

    /// `None` if the list is written in a way that its pieces could not reproduce.
    fn list(&self, shape: &Shape<'t>, floor: usize) -> Option<(Range<usize>, Rc<List<'t>>)> {
        let groups = groups(shape)?;
        let (mut open, mut close, mut indent) = ("", "", None);
        let (start, limit) = match shape.frame {
            Frame::Brackets(opening, closing) => {
                (open, close) = (opening.text(), closing.text());
                (opening.end(), Some(closing.start()))
            }
            Frame::File => (0, Some(self.text.len())),
            Frame::After(header) => (self.remark_end(header.end()), None),
            Frame::Bare => (shape.nodes.first()?.start(), Some(shape.nodes.last()?.end())),
            Frame::Indented => {
                let first = shape.nodes.first()?;
                indent = Some(first.column());
                (self.intro_start(floor, first.start()), None)
            }
        };

        let mut entries = Vec::new();
        let mut at = start;
        for group in &groups {
            let entry = self.entry(shape, group, limit, &mut at, &mut entries)?;
            entries.push(entry);
        }
        let end = limit.unwrap_or(at);
        self.loose_comments(&mut at, end, &mut entries)?;
        let tail = self.space(at..end)?;
        let list = List { kind: shape.kind, open, entries, tail, close, separator: shape.separator, column: indent };
        Some((start - open.len()..end + close.len(), Rc::new(list)))
    }

    fn entry(
        &self,
        shape: &Shape<'t>,
        group: &Group<'t>,
        limit: Option<usize>,
        at: &mut usize,
        earlier: &mut Vec<Entry<'t>>,
    ) -> Option<Entry<'t>> {
        let (&first, &last) = (group.nodes.first()?, group.nodes.last()?);
        let start = self.intro_start(*at, group.attributes.first().unwrap_or(&first).start());
        self.loose_comments(at, start, earlier)?;
        let lead = if shape.separator == Separator::Bar { &self.text[*at..start] } else { self.space(*at..start)? };
        let intro = self.body(start..first.start(), &group.attributes);
        let body = self.body(first.start()..self.end_of_code(last).max(first.start()), &group.nodes);
        let mut end = first.start() + body.text.len();
        if let Some(comma) = group.comma {
            end = (comma.start() == end).then(|| comma.end())?;
        }
        *at = Some(self.remark_end(end))
            .filter(|&with_remark| limit.is_none_or(|limit| with_remark <= limit))
            .unwrap_or(end);
        let is_one_node = shape.separator == Separator::Space || group.nodes.len() == 1;
        let role = if is_one_node { (self.parsed.grammar.role)(first, shape) } else { Role::free() };
        Some(Entry {
            kind: first.kind(),
            lead,
            intro,
            body,
            comma: group.comma.is_some(),
            remark: &self.text[end..*at],
            role,
        })
    }

    /// Makes an entry of each paragraph of comments before `until`.
    fn loose_comments(&self, at: &mut usize, until: usize, entries: &mut Vec<Entry<'t>>) -> Option<()> {
        let adjoin = |a: &Range<usize>, b: &Range<usize>| self.is_line_break(a.end..b.start);
        for paragraph in self.comments(*at..until).chunk_by(adjoin) {
            let range = paragraph.first()?.start..paragraph.last()?.end;
            let text = &self.text[range.clone()];
            let role = if range.start == 0 || is_inner_doc(text) { Role::header() } else { Role::free() };
            let lead = self.space(*at..range.start)?;
            entries.push(Entry { kind: Entry::COMMENT, lead, body: Body::plain(text), role, ..Entry::default() });
            *at = range.end;
        }
        Some(())
    }

    /// The start of the comments that stand directly above `start`, in its column.
    fn intro_start(&self, floor: usize, mut start: usize) -> usize {
        for comment in self.comments(floor..start).iter().rev() {
            if !self.is_line_break(comment.end..start) || is_inner_doc(&self.text[comment.clone()]) {
                break;
            }
            let indent = column(self.text, comment.start);
            if indent != column(self.text, start) || self.space(comment.start - indent..comment.start).is_none() {
                break;
            }
            start = comment.start;
        }
        start
    }

    /// The end of a comment that follows `at` and ends the line, or else `at`.
    fn remark_end(&self, at: usize) -> usize {
        let next = self.comments(at..self.text.len()).first().filter(|comment| {
            self.text[at..comment.start].bytes().all(|byte| byte == b' ' || byte == b'\t')
                && self.text[comment.end..].trim_start_matches([' ', '\t', '\r']).starts_with('\n')
        });
        next.map_or(at, |comment| comment.end)
    }

    /// The end of `node` without the space and comments that trail it.
    fn end_of_code(&self, node: Node) -> usize {
        let trimmed = |end: usize| node.start() + self.text[node.start()..end].trim_ascii_end().len();
        let mut end = trimmed(node.end());
        for comment in self.comments(node.start()..end).iter().rev() {
            if comment.end != end {
                break;
            }
            end = trimmed(comment.start);
        }
        end
    }

    fn comments(&self, range: Range<usize>) -> &'t [Range<usize>] {
        let later = &self.parsed.comments[self.parsed.comments.partition_point(|c| c.start < range.start)..];
        &later[..later.partition_point(|comment| comment.end <= range.end)]
    }

    fn space(&self, range: Range<usize>) -> Option<&'t str> {
        self.text.get(range).filter(|text| text.trim_ascii_start().is_empty())
    }

    fn is_line_break(&self, range: Range<usize>) -> bool {
        self.space(range).is_some_and(|space| space.matches('\n').count() == 1)
    }
}

/// A comment that is about the file or module around it, and so must stay at its top.
fn is_inner_doc(comment: &str) -> bool {
    ["//!", "/*!", "#!"].iter().any(|opening| comment.starts_with(opening))
}

fn groups<'t>(shape: &Shape<'t>) -> Option<Vec<Group<'t>>> {
    let mut groups: Vec<Group> = Vec::new();
    let mut open = Group::default();
    for &node in &shape.nodes {
        match (node.kind(), shape.separator) {
            ("attribute_item" | "decorator", _) if open.nodes.is_empty() => open.attributes.push(node),
            (",", Separator::Comma) => groups.push(Group { comma: Some(node), ..std::mem::take(&mut open) }),
            // The length in `[0; 8]` makes it no list.
            (";", Separator::Comma) => return None,
            (_, Separator::Comma) => open.nodes.push(node),
            (";" | ",", Separator::Space) => groups.last_mut()?.nodes.push(node),
            (_, Separator::Space | Separator::Bar) => {
                groups.push(Group { nodes: vec![node], ..std::mem::take(&mut open) })
            }
        }
    }
    if !open.nodes.is_empty() || !open.attributes.is_empty() {
        groups.push(open);
    }
    Some(groups)
}
