//! The first screen: what needs you, the agents, the merge queue and the latest events.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Text};

use super::app::App;
use super::text::{self, BAD, BOLD, DIM, Lines, PLAIN, WARN, cell, gutter, heading, span};
use crate::model::event::Event;
use crate::model::text::count;
use crate::report::board::{Board, Row};
use crate::report::prose;
use crate::report::stage::Stage;

const QUEUE_SHOWN: usize = 3;
const STAGE_WIDTH: usize = 12;

pub fn draw(frame: &mut Frame, area: Rect, app: &mut App) {
    let (width, height) = (usize::from(area.width), usize::from(area.height));
    let mut lines = news(&app.board, width);
    lines.extend(inbox(app, width, (height / 3).max(3)));
    let mut queue = queue(&app.board, width);
    queue.extend(others(&app.board, width, (height / 4).max(1)));
    let room = height.saturating_sub(lines.len() + queue.len() + 1).max(1);
    lines.extend(agents(app, width, room));
    lines.extend(queue);
    if height >= lines.len() + 4 && !app.board.events.is_empty() {
        lines.extend([Line::default(), heading("Latest", "", PLAIN, width)]);
        lines.extend(app.board.events.iter().map(|event| event_line(event, width)));
    }
    frame.render_widget(Text::from(lines), area);
}

fn news(board: &Board, width: usize) -> Lines {
    let stalled = board.is_stalled.then(|| span("The coordinator is not running: sw coordinator start", WARN));
    let notes = stalled.into_iter().chain(board.digest.as_ref().map(|digest| span(digest, PLAIN)));
    let mut lines: Lines = notes.flat_map(|note| text::wrap(&[note], width, &[], &[])).collect();
    lines.extend((!lines.is_empty()).then(Line::default));
    lines
}

/// The selected item is shown in full, as far as there is room, and the others on a line each.
fn inbox(app: &App, width: usize, room: usize) -> Lines {
    let items = &app.board.inbox;
    if items.is_empty() {
        return Vec::new();
    }
    let (mut lines, mut end_of_selected) = (Vec::new(), 0);
    for (place, item) in items.iter().enumerate() {
        let title = span(format!("{}  ", item.heading), WARN.bold());
        let rest = width.saturating_sub(title.width() + 2);
        if place != app.cursor {
            lines.push(vec![gutter(false), title, cell(prose::plain(&item.text), rest, PLAIN)].into());
            continue;
        }
        let mut body = text::prose(&item.text, rest, PLAIN);
        body.retain(|line| line.width() > 0);
        body.extend(
            (!item.choices.is_empty()).then(|| text::line(format!("Options: {}", item.choices.join(" / ")), DIM)),
        );
        if body.len() > room {
            body.truncate(room - 1);
            body.push(text::line("… enter shows the rest", DIM));
        }
        lines.extend(text::indent(title, body).flat_map(|line| text::indent(gutter(true), vec![line])));
        end_of_selected = lines.len();
    }
    let shown = lines.into_iter().skip(end_of_selected.saturating_sub(room)).take(room);
    let title = heading("Needs you", &items.len().to_string(), WARN, width);
    std::iter::once(title).chain(shown).chain([Line::default()]).collect()
}

fn agents(app: &mut App, width: usize, room: usize) -> Lines {
    let selected = app.cursor.checked_sub(app.board.inbox.len());
    let length = app.rows().count();
    let top = text::keep_in_view(app.scroll.top, selected, length, room);
    (app.scroll.top, app.scroll.height) = (top, room);
    let mut notes =
        vec![if length > room { format!("{}–{} of {length}", top + 1, top + room) } else { length.to_string() }];
    notes.extend((!app.filter.is_empty()).then(|| format!("matching “{}”", app.filter)));
    notes.extend((app.board.hidden > 0).then(|| format!("and {} in sw task list", app.board.hidden)));
    let mut lines = vec![heading("Agents", &notes.join(", "), PLAIN, width)];
    if app.board.rows.is_empty() {
        lines.push(text::line("  No tasks yet. Press s to give an agent one.", DIM));
    }
    let rows: Vec<&Row> = app.rows().collect();
    let name_width = rows.iter().map(|row| row.name().len() + 2 * row.depth).max().unwrap_or(0).min(width / 4);
    let longest_title = rows.iter().map(|row| row.title.chars().count()).max().unwrap_or(0);
    let cost_width = rows.iter().map(|row| text::dollars(row.usd).len()).max().unwrap_or(0);
    let rest = width.saturating_sub(name_width + cost_width + STAGE_WIDTH + 6);
    for (place, row) in rows.iter().enumerate().skip(top).take(room) {
        let is_selected = Some(place) == selected;
        let style = if is_selected {
            BOLD
        } else if row.stage.is_over() {
            DIM
        } else {
            PLAIN
        };
        let has_next_sibling =
            rows[place + 1..].iter().find(|next| next.depth <= row.depth).is_some_and(|next| next.depth == row.depth);
        let twig = match row.depth {
            0 => String::new(),
            depth => format!("{}{} ", "  ".repeat(depth - 1), if has_next_sibling { '├' } else { '└' }),
        };
        let title_width = if row.now.is_empty() { rest } else { (rest * 9 / 20).min(longest_title + 2) };
        let now_style = match row.stage {
            Stage::Failed => BAD,
            Stage::Running => PLAIN,
            _ => DIM,
        };
        lines.push(Line::from(vec![
            gutter(is_selected),
            cell(format!("{twig}{}", row.name()), name_width, style),
            span("  ", PLAIN),
            text::stage_label(row.stage, STAGE_WIDTH),
            cell(&row.title, title_width, style),
            span(" ", PLAIN),
            cell(&row.now, rest - title_width, now_style),
            span(format!(" {:>cost_width$}", text::dollars(row.usd)), style),
        ]));
    }
    lines
}

fn queue(board: &Board, width: usize) -> Lines {
    if board.queue.is_empty() {
        return Vec::new();
    }
    let entries = board.queue.iter().take(QUEUE_SHOWN).map(|entry| {
        let reason = entry.reason.as_deref().unwrap_or_default();
        let state =
            cell(format!("  {}", entry.state), STAGE_WIDTH, if entry.state.is_moving() { text::ACCENT } else { WARN });
        vec![
            state,
            cell(format!("{} → {}  {reason}", entry.branch, entry.target), width.saturating_sub(STAGE_WIDTH), PLAIN),
        ]
        .into()
    });
    [Line::default(), heading("Merge queue", &count(board.queue.len(), "landing"), PLAIN, width)]
        .into_iter()
        .chain(entries)
        .collect()
}

/// Those that need a person come first.
fn others(board: &Board, width: usize, room: usize) -> Lines {
    let mut others: Vec<_> = board.others.iter().collect();
    if others.is_empty() {
        return Vec::new();
    }
    others.sort_by_key(|other| other.needs_you.is_empty());
    let name_width = others.iter().map(|other| other.name.len() + 4).max().unwrap_or(0).min(width / 3);
    let title = heading("Other repositories", &others.len().to_string(), PLAIN, width);
    let rows = others.into_iter().take(room).map(|other| {
        let spent = text::dollars(Some(other.usd_today).filter(|usd| *usd > 0.0));
        let (need, style) = other.needs_you.first().map_or(("", DIM), |need| (need, WARN));
        let news = format!("{}  {spent}  {need}", other.summary);
        vec![cell(format!("  {}", other.name), name_width, PLAIN), cell(news, width - name_width, style)].into()
    });
    [Line::default(), title].into_iter().chain(rows).collect()
}

pub fn event_line(event: &Event, width: usize) -> Line<'static> {
    let time = span(format!("  {}  ", event.at.brief()), DIM);
    let who = cell(event.who(), 14, PLAIN);
    let rest = width.saturating_sub(time.width() + 15);
    vec![time, who, span(" ", PLAIN), cell(&event.text, rest, if event.kind.is_trouble() { WARN } else { DIM })].into()
}
