//! The mail and the timeline.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Text};
use strum::VariantArray;

use super::app::App;
use super::card::draw_page;
use super::home::event_line;
use super::text::{self, ACCENT, BAD, BOLD, DIM, GOOD, Lines, PLAIN, WARN, cell, gutter, heading, span};
use crate::model::time::Moment;
use crate::report::threads::Thread;
use crate::report::timeline::{Lane, Timeline, TurnResult};

const NAME_WIDTH: usize = 16;

pub fn draw_mail(frame: &mut Frame, area: Rect, app: &mut App) {
    let Some(open) = app.threads.get(app.cursor) else {
        return frame.render_widget(text::line("No mail yet.", DIM), area);
    };
    let (width, room) = (usize::from(area.width), app.threads.len().min(usize::from(area.height) / 3));
    let top = text::keep_in_view(0, Some(app.cursor), app.threads.len(), room);
    let threads = app.threads.iter().enumerate().skip(top).take(room);
    let list: Text = threads.map(|(place, thread)| thread_line(thread, place == app.cursor, width)).collect();
    let [above, below] = Layout::vertical([Constraint::Length(room as u16 + 1), Constraint::Fill(1)]).areas(area);
    frame.render_widget(list, above);
    let mut lines = Vec::new();
    for post in &open.posts {
        let note = format!("{}, {}", post.kind, post.at.brief());
        lines.push(heading(&format!("{} → {}", post.from, post.to), &note, ACCENT, width));
        lines.extend(text::prose(&post.text, width, PLAIN).into_iter().chain([Line::default()]));
    }
    draw_page(frame, below, &[&lines], &mut app.scroll);
}

fn thread_line(thread: &Thread, is_selected: bool, width: usize) -> Line<'static> {
    let (first, last) = (&thread.posts[0], &thread.posts[thread.posts.len() - 1]);
    let style = if is_selected { BOLD } else { PLAIN };
    let when = span(format!(" {:>2}  {}", thread.posts.len(), last.at.brief()), DIM);
    let parties = cell(format!("{} → {}", first.from, first.to), width / 3, style);
    let subject = cell(&thread.subject, width.saturating_sub(parties.width() + when.width() + 5), style);
    let unread = span(if thread.is_unread { "● " } else { "  " }, WARN);
    vec![gutter(is_selected), unread, parties, span(" ", PLAIN), subject, when].into()
}

fn look_of(result: TurnResult) -> (&'static str, Style) {
    match result {
        TurnResult::Running => ("━", ACCENT),
        TurnResult::Passed => ("■", GOOD),
        TurnResult::Paused => ("─", PLAIN),
        TurnResult::Refused => ("□", WARN),
        TurnResult::Failed => ("×", BAD),
    }
}

pub fn draw_timeline(frame: &mut Frame, area: Rect, app: &mut App) {
    let width = usize::from(area.width);
    let mut lines: Lines = Vec::new();
    if let Some(timeline) = app.timeline.as_ref().filter(|timeline| !timeline.lanes.is_empty()) {
        let span_of_time = format!("{} to {}", timeline.start.brief(), timeline.end.brief());
        let key = TurnResult::VARIANTS
            .iter()
            .map(|result| span(format!("  {} {result}", look_of(*result).0), look_of(*result).1));
        lines.extend([heading("Turns", &span_of_time, PLAIN, width), key.collect::<Line>().right_aligned()]);
        lines.extend(
            timeline.lanes.iter().map(|lane| lane_line(lane, timeline, width.saturating_sub(NAME_WIDTH + 3).max(1))),
        );
        lines.push(Line::default());
    }
    lines.push(heading("Latest", "", PLAIN, width));
    lines.extend(app.board.events.iter().map(|event| event_line(event, width)));
    draw_page(frame, area, &[&lines], &mut app.scroll);
}

fn lane_line(lane: &Lane, timeline: &Timeline, columns: usize) -> Line<'static> {
    let length = (timeline.end.0 - timeline.start.0).max(1);
    let column = |time: Moment| ((time.0 - timeline.start.0).clamp(0, length) * (columns as i64 - 1) / length) as usize;
    let mut cells = vec![(" ", PLAIN); columns];
    for bar in &lane.turns {
        cells[column(bar.start)..=column(bar.end.max(bar.start))].fill(look_of(bar.result));
    }
    let runs = cells.chunk_by(|a, b| a == b).map(|run| span(run[0].0.repeat(run.len()), run[0].1));
    [gutter(false), cell(lane.agent.as_str(), NAME_WIDTH, PLAIN), span(" ", PLAIN)].into_iter().chain(runs).collect()
}
