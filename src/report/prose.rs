//! Markdown as styled text. A view only ever gets text and a style from a fixed list, so HTML and links stay inert.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use serde::Serialize;

use crate::model::text::{head, printable};

/// More than anyone reads in a view; the commands print all of a text.
const LIMIT: usize = 32 << 10;
const DEEPEST: usize = 8;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Block {
    pub kind: BlockKind,
    /// How many lists it is inside.
    pub depth: usize,
    /// The bullet or number, on the first block of a list item.
    pub marker: Option<String>,
    pub runs: Vec<Run>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum BlockKind {
    #[default]
    Paragraph,
    Heading,
    Quote,
    Code,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Run {
    pub text: String,
    pub style: RunStyle,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RunStyle {
    #[default]
    Plain,
    Strong,
    Emphasis,
    Code,
}

pub type Prose = Vec<Block>;

/// Text that is shown as it is.
pub fn verbatim(text: &str) -> Prose {
    let run = Run { text: printable(text.trim_end()).into_owned(), style: RunStyle::Plain };
    vec![Block { kind: BlockKind::Code, runs: vec![run], ..Block::default() }]
}

pub fn parse(markdown: &str) -> Prose {
    let mut writer = Writer::default();
    Parser::new_ext(&head(markdown, LIMIT), Options::empty()).for_each(|event| writer.take(event));
    writer.end_block();
    writer.blocks
}

#[derive(Default)]
struct Writer {
    blocks: Prose,
    block: Block,
    /// The next number of each open list, if it is numbered.
    lists: Vec<Option<u64>>,
    styles: Vec<RunStyle>,
    links: Vec<String>,
    quotes: usize,
}

impl Writer {
    fn take(&mut self, event: Event) {
        match event {
            Event::Start(tag) => self.open(tag),
            Event::End(TagEnd::Strong | TagEnd::Emphasis) => drop(self.styles.pop()),
            Event::End(TagEnd::Link | TagEnd::Image) => {
                let shown = self.block.runs.last().map(|run| run.text.as_str()).unwrap_or_default();
                if let Some(address) = self.links.pop().filter(|address| !shown.ends_with(address)) {
                    self.write(&format!(" ({address})"), None);
                }
            }
            Event::End(tag) => {
                self.end_block();
                match tag {
                    TagEnd::List(_) => drop(self.lists.pop()),
                    TagEnd::BlockQuote(_) => self.quotes -= 1,
                    _ => {}
                }
            }
            Event::Code(text) => self.write(&text, Some(RunStyle::Code)),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => self.write(&text, None),
            // Agents break lines on purpose, as in a table or a command's output.
            Event::SoftBreak | Event::HardBreak => self.write("\n", None),
            _ => {}
        }
    }

    fn open(&mut self, tag: Tag) {
        match tag {
            Tag::Strong => return self.styles.push(RunStyle::Strong),
            Tag::Emphasis => return self.styles.push(RunStyle::Emphasis),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => return self.links.push(dest_url.into_string()),
            _ => self.end_block(),
        }
        match tag {
            Tag::Heading { .. } => self.block.kind = BlockKind::Heading,
            Tag::CodeBlock(_) => self.block.kind = BlockKind::Code,
            Tag::BlockQuote(_) => self.quotes += 1,
            Tag::List(first) => self.lists.push(first),
            Tag::Item => {
                let number = self.lists.last_mut().and_then(|next| next.replace((*next)? + 1));
                self.block.marker = Some(number.map_or("•".to_owned(), |number| format!("{number}.")));
            }
            _ => {}
        }
    }

    fn write(&mut self, text: &str, style: Option<RunStyle>) {
        let style = style.or(self.styles.last().copied()).unwrap_or_default();
        match self.block.runs.last_mut().filter(|run| run.style == style) {
            Some(run) => run.text.push_str(&printable(text)),
            None => self.block.runs.push(Run { text: printable(text).into_owned(), style }),
        }
    }

    fn end_block(&mut self) {
        let Some(last) = self.block.runs.last_mut() else {
            self.block.kind = BlockKind::Paragraph;
            return;
        };
        last.text.truncate(last.text.trim_end_matches('\n').len());
        let mut block = std::mem::take(&mut self.block);
        block.depth = self.lists.len().min(DEEPEST);
        if self.quotes > 0 && block.kind == BlockKind::Paragraph {
            block.kind = BlockKind::Quote;
        }
        self.blocks.push(block);
    }
}

/// The text without its styles, a block on each line.
pub fn plain(prose: &[Block]) -> String {
    let line = |block: &Block| {
        let marker = block.marker.iter().flat_map(|marker| [marker.as_str(), " "]);
        marker.chain(block.runs.iter().map(|run| run.text.as_str())).collect::<String>()
    };
    prose.iter().map(line).collect::<Vec<_>>().join("\n")
}

/// The first paragraph without its styles.
pub fn gist(markdown: &str) -> String {
    let blocks = parse(&head(markdown, 600));
    blocks
        .iter()
        .find(|block| block.kind != BlockKind::Heading)
        .map(std::slice::from_ref)
        .map(plain)
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_headings_and_code_keep_their_shape() {
        let prose = parse("# Plan\n\n3. **one** `x`\n4. two\n   - deep\n\n```\na\n b\n```\n> said");
        let shape: Vec<_> = prose.iter().map(|block| (block.kind, block.depth)).collect();
        use BlockKind::*;
        assert_eq!(shape, [(Heading, 0), (Paragraph, 1), (Paragraph, 1), (Paragraph, 2), (Code, 0), (Quote, 0)]);
        assert_eq!(plain(&prose), "Plan\n3. one x\n4. two\n• deep\na\n b\nsaid");
        assert_eq!(prose[1].runs[0], Run { text: "one".to_owned(), style: RunStyle::Strong });
    }

    #[test]
    fn html_links_and_encoded_escapes_stay_text() {
        let prose = parse("<b>hi</b> [here](javascript:x) &#27;[2J");
        assert_eq!(plain(&prose), "<b>hi</b> here (javascript:x) \\u{1b}[2J");
    }
}
