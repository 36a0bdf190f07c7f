//! What surrounds every screen: the tabs, the keys, and the dialogs.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::text::{Line, Span, Text};
use ratatui::widgets::{Block, BorderType, Clear, Padding};

use super::app::{App, Dialog, Errand, Screen};
use super::keys::{HELP, SCREENS};
use super::text::{self, ACCENT, BAD, BOLD, DIM, GOOD, Lines, PLAIN, WARN, cell, span};
use super::{card, home, pages};
use crate::model::action::Ask;

pub fn draw(frame: &mut Frame, app: &mut App) {
    let area = frame.area().inner(Margin::new(1, 0));
    let footer_lines = footer(app, area.width.into());
    let heights = [Constraint::Length(2), Constraint::Fill(1), Constraint::Length(footer_lines.len() as u16)];
    let [top, body, bottom] = Layout::vertical(heights).areas(area);
    header(frame, top, app);
    match app.screen {
        Screen::Now => home::draw(frame, body, app),
        Screen::Review => card::draw_review(frame, body, app),
        Screen::Task(_, tab) => card::draw_task(frame, body, app, tab),
        Screen::Mail => pages::draw_mail(frame, body, app),
        Screen::Timeline => pages::draw_timeline(frame, body, app),
    }
    frame.render_widget(Text::from(footer_lines), bottom);
    match &app.dialog {
        Some(Dialog::Help) => popup(frame, body, "Keys", |_| help()),
        Some(Dialog::Ask(errand)) => {
            let title = if errand.subject.is_empty() { String::new() } else { format!(" · {}", errand.subject) };
            popup(frame, body, &format!("{}{title}", errand.offer.label), |width| question(errand, width));
        }
        Some(Dialog::Filter) | None => {}
    }
}

fn header(frame: &mut Frame, area: Rect, app: &App) {
    let board = &app.board;
    let mut tabs = Line::from(span(" sw ", ACCENT.bold().reversed()));
    for (place, (screen, name)) in SCREENS.iter().enumerate() {
        let style = if *screen == app.screen { BOLD.underlined() } else { PLAIN };
        tabs.extend([span(format!("  {} ", place + 1), DIM), span(name, style)]);
        let (count, style) = match screen {
            Screen::Now => (board.inbox.len(), WARN),
            Screen::Review => (board.to_review(), PLAIN.magenta()),
            _ => (0, PLAIN),
        };
        tabs.extend((count > 0).then(|| span(format!(" ({count})"), style.bold())));
    }
    let facts = [
        Some(span(format!("{}  ", board.project), BOLD)),
        (board.running > 0).then(|| span(format!("{} running  ", board.running), ACCENT)),
        (board.usd_today > 0.0).then(|| span(format!("{} today", text::dollars(Some(board.usd_today))), PLAIN)),
    ];
    let mut facts = Line::from_iter(facts.into_iter().flatten());
    while tabs.width() + facts.width() + 2 > area.width.into() && !facts.spans.is_empty() {
        facts.spans.remove(0);
    }
    frame.render_widget(tabs, area);
    frame.render_widget(facts.right_aligned(), area);
}

fn footer(app: &App, width: usize) -> Lines {
    let mut lines = vec![text::line("─".repeat(width), DIM)];
    if let Some(notice) = &app.notice {
        let (mark, style) = if notice.is_error {
            ("✗ ", BAD)
        } else if app.is_busy {
            ("  ", DIM)
        } else {
            ("✓ ", GOOD)
        };
        lines.extend(text::hanging(span(mark, style), &[span(&notice.text, style)], width).into_iter().take(4));
    }
    let mut keys: Vec<(String, String)> = Vec::new();
    let hints: &[(&str, &str)] = match (&app.dialog, app.screen) {
        (Some(Dialog::Filter), _) => {
            lines.push(vec![span("/", ACCENT), span(&app.filter, PLAIN), span("▏", ACCENT)].into());
            return lines;
        }
        (Some(Dialog::Help), _) => &[("any key", "close")],
        (Some(Dialog::Ask(errand)), _) if matches!(errand.offer.ask, Ask::Confirm(_)) => &[("y", "yes"), ("n", "no")],
        (Some(Dialog::Ask(_)), _) => &[("enter", "send"), ("ctrl-j", "new line"), ("esc", "cancel")],
        (None, screen) => {
            keys.extend(app.offers().0.iter().map(|offer| (offer.key.to_string(), offer.label.to_lowercase())));
            match screen {
                Screen::Now => &[("enter", "open"), ("s", "sling"), ("/", "filter")],
                Screen::Review => &[("n", "next"), ("j", "scroll"), ("]", "file"), ("enter", "transcript")],
                Screen::Task(..) => &[("tab", "next tab"), ("esc", "back")],
                Screen::Mail => &[("j", "next thread"), ("space", "scroll")],
                Screen::Timeline => &[("j", "scroll")],
            }
        }
    };
    keys.extend(hints.iter().map(|(key, what)| (key.to_string(), what.to_string())));
    let hint = |key: &str, what: &str| [span(key, ACCENT.bold()), span(format!(" {what}  "), PLAIN)];
    let last: Vec<Span> = if app.dialog.is_none() { hint("?", "keys").into() } else { Vec::new() };
    let mut line = Line::default();
    for (key, what) in keys {
        if line.width() + key.len() + what.len() + "   ? keys".len() <= width {
            line.extend(hint(&key, &what));
        }
    }
    line.extend(last);
    lines.push(line);
    lines
}

/// A box at the foot of the area, which leaves what it is about in view. `content` is given the width inside.
fn popup(frame: &mut Frame, area: Rect, title: &str, content: impl FnOnce(usize) -> Lines) {
    let mut lines = content(usize::from(area.width).saturating_sub(4));
    let lines = lines.split_off(lines.len().saturating_sub(usize::from(area.height).saturating_sub(2)));
    let [_, place] = Layout::vertical([Constraint::Fill(1), Constraint::Length(lines.len() as u16 + 2)]).areas(area);
    let border = Block::bordered().border_type(BorderType::Rounded).border_style(ACCENT);
    let border = border.padding(Padding::horizontal(1)).title(span(format!(" {title} "), BOLD));
    frame.render_widget(Clear, place);
    frame.render_widget(Text::from(lines), border.inner(place));
    frame.render_widget(border, place);
}

fn question(errand: &Errand, width: usize) -> Lines {
    match errand.offer.ask {
        Ask::Text(prompt) | Ask::Note(prompt) => {
            let typed = [span(&errand.text, PLAIN), span("▏", ACCENT)];
            std::iter::once(text::line(prompt, DIM)).chain(text::hanging(span("› ", ACCENT), &typed, width)).collect()
        }
        Ask::Confirm(prompt) => text::wrap(&[span(prompt, PLAIN)], width, &[], &[]),
        Ask::Nothing => Vec::new(),
    }
}

fn help() -> Lines {
    let [(left_title, left), (right_title, right)] = HELP;
    let title = Line::from(vec![cell(left_title, 38, BOLD), span(right_title, BOLD)]);
    let rows = left.iter().zip(right).map(|(left, right)| {
        Line::from(vec![
            cell(left.0, 11, ACCENT),
            cell(left.1, 27, PLAIN),
            cell(right.0, 6, ACCENT),
            span(right.1, PLAIN),
        ])
    });
    std::iter::once(title).chain(rows).collect()
}
