//! One task: its card in the review, and its transcript, changes and documents.

use std::time::Duration;

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line, Span, Text};
use strum::VariantArray;

use super::app::{App, Card, Scroll, Tab};
use super::text::{self, ACCENT, BAD, BOLD, DIM, GOOD, Lines, PLAIN, WARN, cell, gutter, hanging, heading, span};
use crate::model::event::EventKind;
use crate::model::failure::describe;
use crate::model::text::count;
use crate::model::time::Span as Length;
use crate::report::board::Board;
use crate::report::changes::{self, Changes, File, FileStatus, FindingKind, LineKind};
use crate::report::inspect::{Inspection, Verdict};

/// From this width on, the review has its list at the side.
const WIDE: u16 = 110;
const FINDINGS_SHOWN: usize = 12;
/// How many lines stay in view above the one that a finding points at.
const LEAD_IN: usize = 3;

/// A diff as lines of one width, kept because it can be long.
pub struct DiffLines {
    width: usize,
    lines: Lines,
    files: Vec<usize>,
    findings: Vec<usize>,
}

pub fn draw_review(frame: &mut Frame, area: Rect, app: &mut App) {
    let Some(card) = &mut app.card else {
        let lines = vec![
            text::line("Nothing to review.", BOLD),
            text::line("Finished work shows up here, with its diff.", DIM),
        ];
        return frame.render_widget(Text::from(lines).centered(), area.centered_vertically(Constraint::Length(2)));
    };
    let side = if area.width >= WIDE { area.width / 4 } else { 0 };
    let [list, area] = Layout::horizontal([Constraint::Length(side), Constraint::Fill(1)]).areas(area);
    frame.render_widget(Text::from(review_list(&app.board, app.cursor, list)), list);
    let place = match app.board.to_review() {
        0 => span("all reviewed ✓", GOOD),
        _ => span(format!("{} of {}", app.cursor + 1, app.board.review.len()), DIM),
    };
    let area = draw_head(frame, area, &card.inspection, place, Line::default());
    draw_changes(frame, area, card, &mut app.scroll);
}

fn review_list(board: &Board, cursor: usize, area: Rect) -> Lines {
    let top = text::keep_in_view(0, Some(cursor), board.review.len(), area.height.into());
    let rows = board.review.iter().filter_map(|task| board.row(*task)).enumerate().skip(top);
    let line = |(place, row): (usize, &crate::report::board::Row)| {
        let (symbol, style) = text::look_of(row.stage);
        let title =
            cell(&row.title, usize::from(area.width).saturating_sub(8), if place == cursor { BOLD } else { DIM });
        Line::from(vec![gutter(place == cursor), span(format!("{symbol} "), style), title])
    };
    rows.map(line).collect()
}

pub fn draw_task(frame: &mut Frame, area: Rect, app: &mut App, tab: Tab) {
    let Some(card) = &mut app.card else { return };
    let name = |each: &Tab| [span(each.to_string(), if *each == tab { ACCENT.bold() } else { DIM }), span("  ", PLAIN)];
    let id = card.inspection.detail.task.id;
    let area = draw_head(
        frame,
        area,
        &card.inspection,
        span(id.to_string(), DIM),
        Tab::VARIANTS.iter().flat_map(name).collect(),
    );
    let width = usize::from(area.width);
    let lines = match tab {
        Tab::Changes => return draw_changes(frame, area, card, &mut app.scroll),
        Tab::Transcript => {
            let mut lines = transcript(&card.inspection, width);
            for item in app.board.inbox.iter().filter(|item| item.task == Some(id)) {
                lines.extend([Line::default(), heading(&item.heading, "", WARN, width)]);
                lines.extend(text::prose(&item.text, width, PLAIN));
            }
            lines
        }
        Tab::Documents => {
            let document = |document: &crate::report::inspect::Document| {
                let text = text::prose(&document.text, width, PLAIN);
                [heading(&document.name, "", PLAIN, width)].into_iter().chain(text).chain([Line::default()])
            };
            card.inspection.texts.iter().flat_map(document).collect()
        }
    };
    draw_page(frame, area, &[&lines], &mut app.scroll);
}

/// Draws the part of the lines that is in view.
pub fn draw_page(frame: &mut Frame, area: Rect, parts: &[&Lines], scroll: &mut Scroll) {
    let window = scroll.window(parts.iter().map(|part| part.len()).sum(), area.height);
    let lines = parts.iter().copied().flatten().skip(window.start).take(window.len());
    frame.render_widget(lines.cloned().collect::<Text>(), area);
    if scroll.last_top > 0 && area.height > 0 {
        let y = area.y + (scroll.top * usize::from(area.height - 1) / scroll.last_top) as u16;
        frame.render_widget(span("▐", DIM), Rect::new(area.right(), y, 1, 1).intersection(frame.area()));
    }
}

/// The title and the facts, which stay in view. Returns the rest of the area.
fn draw_head(
    frame: &mut Frame,
    area: Rect,
    inspection: &Inspection,
    corner: Span<'static>,
    mut rule: Line<'static>,
) -> Rect {
    let (detail, width) = (&inspection.detail, usize::from(area.width));
    let title = cell(&detail.task.title, width.saturating_sub(corner.width() + 1), BOLD);
    let target = detail.worker.as_ref().map(|worker| format!(" → {}", worker.target)).unwrap_or_default();
    let gate = inspection.gate.as_ref().map(|gate| match gate.verdict {
        Verdict::Passed => span(format!("✓ {}", gate.verdict), GOOD),
        verdict => span(format!("▲ {verdict}"), WARN),
    });
    let time = format!("{} in {}", Length(Duration::from_secs(inspection.seconds)), count(detail.turns.len(), "turn"));
    let facts = [
        Some(span(format!("{}{target}", inspection.name()), PLAIN)),
        gate,
        inspection.usd.map(|usd| span(text::dollars(Some(usd)), PLAIN)),
        (!detail.turns.is_empty()).then(|| span(time, DIM)),
    ];
    let facts = facts.into_iter().flatten().flat_map(|fact| [span("  ·  ", DIM), fact]);
    rule.push_span(span("─".repeat(width.saturating_sub(rule.width())), DIM));
    let facts = std::iter::once(text::stage_label(inspection.stage, 0)).chain(facts).collect();
    let [head, rest] = Layout::vertical([Constraint::Length(3), Constraint::Fill(1)]).areas(area);
    frame.render_widget(Text::from(vec![vec![title, span(" ", PLAIN), corner].into(), facts, rule]), head);
    rest
}

fn transcript(inspection: &Inspection, width: usize) -> Lines {
    let mut lines = Vec::new();
    for entry in &inspection.transcript {
        let style = match entry.kind {
            EventKind::Said => PLAIN,
            EventKind::Tool => ACCENT,
            kind if kind.is_trouble() => WARN,
            _ => DIM,
        };
        let time = span(format!("{:5}  ", entry.at.map(|at| at.brief()).unwrap_or_default()), DIM);
        let text = text::prose(&entry.text, width.saturating_sub(time.width()), style);
        lines.extend(text::indent(time, text));
    }
    lines
}

fn draw_changes(frame: &mut Frame, area: Rect, card: &mut Card, scroll: &mut Scroll) {
    let width = usize::from(area.width);
    let (none, mut notes) = (Changes::default(), Vec::new());
    let changes = match card.changes.as_ref().map(|(_, changes)| changes) {
        Some(Ok(changes)) => changes,
        Some(Err(error)) => {
            notes = hanging(span("✗ ", BAD), &[span(describe(error), BAD)], width);
            &none
        }
        None => &none,
    };
    notes.extend(overview(&card.inspection, changes, width));
    card.diff_lines.take_if(|diff| diff.width != width);
    let diff = card.diff_lines.get_or_insert_with(|| diff_lines(changes, width));
    scroll.files = diff.files.iter().map(|line| line + notes.len()).collect();
    scroll.findings = diff.findings.iter().map(|line| (line + notes.len()).saturating_sub(LEAD_IN)).collect();
    draw_page(frame, area, &[&notes, &diff.lines], scroll);
}

/// What should give a reviewer pause comes before what the agent says of its own work.
fn overview(inspection: &Inspection, changes: &Changes, width: usize) -> Lines {
    let mut lines = Vec::new();
    for finding in changes.findings.iter().take(FINDINGS_SHOWN) {
        let style = if finding.kind == FindingKind::Changed { WARN } else { BAD };
        let what = [span(&finding.text, PLAIN), span(format!("  {}", finding.path), DIM)];
        lines.extend(hanging(span(format!("▲ {:14}", finding.kind.to_string()), style.bold()), &what, width));
    }
    if changes.findings.len() > FINDINGS_SHOWN {
        lines.push(text::line(
            format!("  and {} more; t steps through them", changes.findings.len() - FINDINGS_SHOWN),
            BAD,
        ));
    }
    lines.extend(
        inspection.cautions.iter().flat_map(|caution| hanging(span("▲ ", WARN), &[span(caution, WARN)], width)),
    );
    let runs = inspection.gate.iter().flat_map(|gate| &gate.runs).map(|run| cell(run, width, DIM).into());
    for part in [text::prose(&inspection.account, width, PLAIN), runs.collect()] {
        lines.extend((!lines.is_empty() && !part.is_empty()).then(Line::default));
        lines.extend(part);
    }
    let mut size = Line::from(span(format!("{} changed ", count(changes.files.len(), "file")), DIM));
    size.extend(counts(changes.added, changes.removed));
    lines.push(size);
    lines
}

fn counts(added: usize, removed: usize) -> [Span<'static>; 2] {
    [span(format!("+{added} "), GOOD), span(format!("−{removed}"), BAD)]
}

fn diff_lines(changes: &Changes, width: usize) -> DiffLines {
    let mut diff = DiffLines { width, lines: Vec::new(), files: Vec::new(), findings: Vec::new() };
    for (place, file) in changes.files.iter().enumerate() {
        diff.lines.push(Line::default());
        diff.files.push(diff.lines.len());
        diff.lines.push(file_heading(file, width));
        let flagged: Vec<usize> = changes.findings.iter().filter(|it| it.file == place).map(|it| it.line).collect();
        for (index, line) in file.lines.iter().enumerate() {
            let is_flagged = flagged.contains(&index);
            diff.findings.extend(is_flagged.then_some(diff.lines.len()));
            if index > 0 || line.number > 1 || line.kind != LineKind::Hunk {
                diff.lines.extend(diff_line(line, is_flagged, width));
            }
        }
        if file.omitted > 0 {
            diff.lines.push(text::line(
                format!("      {} not shown; sw diff has all", count(file.omitted, "more line")),
                WARN,
            ));
        }
    }
    diff
}

fn file_heading(file: &File, width: usize) -> Line<'static> {
    let status = match (&file.renamed_from, file.status) {
        (Some(old), _) => Some(format!("was {old}")),
        (None, FileStatus::Changed) => None,
        (None, status) => Some(status.to_string()),
    };
    let note = status.into_iter().chain(file.note.clone()).collect::<Vec<_>>().join(", ");
    let counts = counts(file.added, file.removed);
    let mut line = heading(&file.path, &note, PLAIN, width.saturating_sub(counts[0].width() + counts[1].width() + 1));
    line.extend(std::iter::once(span(" ", PLAIN)).chain(counts));
    line
}

/// A long line is wrapped, so that nothing can hide beyond the edge.
fn diff_line(line: &changes::Line, is_flagged: bool, width: usize) -> Lines {
    let (sign, style) = match line.kind {
        LineKind::Hunk => return vec![cell(format!("    ⋮   {}", line.text), width, DIM).into()],
        LineKind::Same => ("  ", PLAIN),
        LineKind::Added => ("+ ", GOOD),
        LineKind::Removed => ("- ", BAD),
    };
    let pieces = if line.pieces.is_empty() { std::slice::from_ref(&line.text) } else { &line.pieces };
    let parts: Vec<_> =
        pieces.iter().zip([style, style.reversed()].iter().cycle()).map(|(it, style)| span(it, *style)).collect();
    let lead =
        [span(if is_flagged { "▲" } else { " " }, BAD), span(format!("{:4} ", line.number), DIM), span(sign, style)];
    text::wrap(&parts, width, &lead, &[span("    ↪ ", DIM), span(sign, style)])
}
