//! Styled lines. All text becomes a span here, where control characters are spelled out.
//!
//! Only the terminal's own sixteen colours are used, so that its theme, light or dark, decides how they look.

use ratatui::style::{Color, Style};
use ratatui::text::{Line, Span};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::model::text::printable;
use crate::model::usage::Dollars;
use crate::report::prose::{Block, BlockKind, RunStyle};
use crate::report::stage::Stage;

pub type Lines = Vec<Line<'static>>;

pub const PLAIN: Style = Style::new();
pub const DIM: Style = Style::new().dim();
pub const BOLD: Style = Style::new().bold();
pub const ACCENT: Style = Style::new().fg(Color::Cyan);
pub const GOOD: Style = Style::new().fg(Color::Green);
pub const WARN: Style = Style::new().fg(Color::Yellow);
pub const BAD: Style = Style::new().fg(Color::Red);

pub fn span(text: impl AsRef<str>, style: Style) -> Span<'static> {
    Span::styled(printable(text.as_ref()).replace('\t', "    "), style)
}

pub fn line(text: impl AsRef<str>, style: Style) -> Line<'static> {
    span(text, style).into()
}

/// Exactly `width` columns: padded, or cut with an ellipsis.
pub fn cell(text: impl AsRef<str>, width: usize, style: Style) -> Span<'static> {
    let mut text = span(text, style).content.replace('\n', " ");
    if text.width() > width {
        text.truncate(fitting(&text, width.saturating_sub(1)));
        text.push_str(if width > 0 { "…" } else { "" });
    }
    text.push_str(&" ".repeat(width.saturating_sub(text.width())));
    Span::styled(text, style)
}

/// How many bytes of the text fit in the columns.
fn fitting(text: &str, width: usize) -> usize {
    let mut used = 0;
    let overflows = |(_, c): &(usize, char)| {
        used += c.width().unwrap_or(0);
        used > width
    };
    text.char_indices().find(overflows).map_or(text.len(), |(index, _)| index)
}

/// Breaks between words where it can. The first line starts with `lead` and the others with `hang`, as wide as it.
pub fn wrap(spans: &[Span<'static>], width: usize, lead: &[Span<'static>], hang: &[Span<'static>]) -> Lines {
    let room = width.saturating_sub(lead.iter().map(Span::width).sum()).max(2);
    let (mut lines, mut current, mut used) = (Vec::new(), Line::from(lead.to_vec()), 0);
    let mut end_line = |current: &mut Line<'static>| lines.push(std::mem::replace(current, hang.to_vec().into()));
    for span in spans {
        for word in span.content.split_inclusive([' ', '\n']) {
            let mut rest = word.trim_end_matches('\n');
            let length = rest.trim_end().width();
            if used > 0 && length > 0 && used + length > room && (length <= room || used >= room) {
                end_line(&mut current);
                used = 0;
            }
            while used < room && used + rest.trim_end().width() > room {
                let (start, end) = rest.split_at(fitting(rest, room - used));
                current.push_span(Span::styled(start.to_owned(), span.style));
                end_line(&mut current);
                (rest, used) = (end, 0);
            }
            current.push_span(Span::styled(rest.to_owned(), span.style));
            used += rest.width();
            if word.ends_with('\n') {
                end_line(&mut current);
                used = 0;
            }
        }
    }
    end_line(&mut current);
    lines
}

/// Wraps under the end of `lead`.
pub fn hanging(lead: Span<'static>, spans: &[Span<'static>], width: usize) -> Lines {
    let hang = Span::raw(" ".repeat(lead.width()));
    wrap(spans, width, &[lead], &[hang])
}

pub fn prose(blocks: &[Block], width: usize, base: Style) -> Lines {
    let mut lines = Vec::new();
    for (place, block) in blocks.iter().enumerate() {
        if place > 0 && block.marker.is_none() && blocks[place - 1].kind != BlockKind::Heading {
            lines.push(Line::default());
        }
        let style = base.patch(match block.kind {
            BlockKind::Heading => BOLD.underlined(),
            BlockKind::Quote => DIM.italic(),
            BlockKind::Paragraph | BlockKind::Code => PLAIN,
        });
        let style_of = |run| match run {
            RunStyle::Plain => style,
            RunStyle::Strong => style.bold(),
            RunStyle::Emphasis => style.italic(),
            RunStyle::Code => style.patch(ACCENT),
        };
        let spans: Vec<_> = block.runs.iter().map(|run| span(&run.text, style_of(run.style))).collect();
        let marker = block.marker.as_ref().map(|marker| format!("{marker} ")).unwrap_or_default();
        lines.extend(hanging(span(format!("{marker:>0$}", block.depth * 2), DIM), &spans, width));
    }
    lines
}

/// Puts `first` before the first line, and as many spaces before the others.
pub fn indent(first: Span<'static>, lines: Lines) -> impl Iterator<Item = Line<'static>> {
    let leads = std::iter::once(first.clone()).chain(std::iter::repeat(Span::raw(" ".repeat(first.width()))));
    lines.into_iter().zip(leads).map(|(mut line, lead)| {
        line.spans.insert(0, lead);
        line
    })
}

/// A section's title, with a rule to the edge.
pub fn heading(title: &str, note: &str, style: Style, width: usize) -> Line<'static> {
    let note = if note.is_empty() { " ".to_owned() } else { format!(" {note} ") };
    let mut line = Line::from(vec![span(title, style.bold()), span(note, DIM)]);
    line.push_span(span("─".repeat(width.saturating_sub(line.width())), DIM));
    line
}

/// The bar beside the selected line.
pub fn gutter(is_selected: bool) -> Span<'static> {
    span(if is_selected { "▌ " } else { "  " }, ACCENT)
}

/// A shape as well as a colour, for those who see no colour.
pub fn look_of(stage: Stage) -> (&'static str, Style) {
    match stage {
        Stage::Running => ("●", ACCENT),
        Stage::Pending => ("○", DIM),
        Stage::Waiting => ("◌", PLAIN),
        Stage::NeedsYou | Stage::Held => ("▲", WARN),
        Stage::Ready => ("◆", PLAIN.magenta()),
        Stage::Landing => ("►", ACCENT),
        Stage::Done | Stage::Landed => ("✓", GOOD),
        Stage::Failed | Stage::OptionalFailed => ("✗", BAD),
        Stage::Stopped | Stage::Dropped => ("■", DIM),
    }
}

pub fn stage_label(stage: Stage, width: usize) -> Span<'static> {
    let (symbol, style) = look_of(stage);
    span(format!("{:width$}", format!("{symbol} {stage}")), style)
}

pub fn dollars(usd: Option<f64>) -> String {
    usd.map(|usd| Dollars(Some(usd)).to_string()).unwrap_or_default()
}

/// The first line to show of a list, so that the selected one is in view and the list moves as little as it can.
pub fn keep_in_view(top: usize, selected: Option<usize>, length: usize, height: usize) -> usize {
    let top = selected.map_or(top, |selected| top.min(selected).max((selected + 1).saturating_sub(height)));
    top.min(length.saturating_sub(height))
}
