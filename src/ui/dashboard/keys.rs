//! What each key does.

use ratatui::crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use strum::VariantArray;

use super::app::{App, Dialog, Errand, Notice, Screen, Tab};
use crate::model::action::Ask;
use crate::report::stage::Stage;

pub const SCREENS: [(Screen, &str); 4] =
    [(Screen::Now, "Now"), (Screen::Review, "Review"), (Screen::Mail, "Mail"), (Screen::Timeline, "Timeline")];

pub const HELP: [(&str, &[(&str, &str)]); 2] = [
    (
        "Move",
        &[
            ("1 2 3 4", "change the screen"),
            ("j k ↓ ↑", "select, or scroll"),
            ("space -", "page down, up"),
            ("g G", "top, end"),
            ("enter esc", "open a task, go back"),
            ("n p → ←", "next, previous card"),
            ("] [", "next, previous file"),
            ("t", "next test warning"),
            ("/", "filter the agents"),
            ("m", "mark the news as seen"),
            ("q", "quit"),
        ],
    ),
    (
        "Act",
        &[
            ("s", "sling a new task"),
            ("l", "land"),
            ("b", "send back"),
            ("u", "undo a landing"),
            ("r", "reply, or write"),
            ("y x", "approve, reject"),
            ("a", "attach in tmux"),
            ("S", "start, or try again"),
            ("X", "stop"),
            ("d", "drop"),
            ("e", "dismiss mail"),
        ],
    ),
];

pub enum Effect {
    Perform(Errand),
    Quit,
}

pub fn handle(app: &mut App, event: Event) -> Option<Effect> {
    let key = match (event, &mut app.dialog) {
        (Event::Key(key), _) if key.is_press() => key,
        (Event::Paste(pasted), Some(Dialog::Ask(errand))) => {
            errand.text.push_str(&pasted.replace("\r\n", "\n").replace('\r', "\n"));
            return None;
        }
        _ => return None,
    };
    if key.modifiers == KeyModifiers::CONTROL && key.code == KeyCode::Char('c') {
        return app.dialog.take().is_none().then_some(Effect::Quit);
    }
    app.notice.take_if(|_| !app.is_busy);
    match app.dialog.take() {
        None if key.modifiers.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT) => None,
        None => browse(app, key.code),
        Some(Dialog::Help) => None,
        Some(Dialog::Filter) => {
            match key.code {
                KeyCode::Enter => {}
                KeyCode::Esc => app.filter.clear(),
                _ => {
                    edit(&mut app.filter, key);
                    app.dialog = Some(Dialog::Filter);
                }
            }
            app.select(app.board.inbox.len());
            None
        }
        Some(Dialog::Ask(errand)) => answer(app, errand, key),
    }
}

fn edit(text: &mut String, key: KeyEvent) {
    match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
        (KeyCode::Backspace, _) | (KeyCode::Char('h'), true) => drop(text.pop()),
        (KeyCode::Char('u'), true) => text.clear(),
        (KeyCode::Char('w'), true) => {
            text.truncate(text.trim_end().trim_end_matches(|c: char| !c.is_whitespace()).len())
        }
        (KeyCode::Char('j'), true) => text.push('\n'),
        (KeyCode::Char(c), false) => text.push(c),
        _ => {}
    }
}

fn answer(app: &mut App, mut errand: Errand, key: KeyEvent) -> Option<Effect> {
    match (errand.offer.ask, key.code) {
        (Ask::Confirm(_), KeyCode::Char('y') | KeyCode::Enter) => return perform(app, errand),
        (Ask::Confirm(_), _) | (_, KeyCode::Esc) => return None,
        (Ask::Text(_), KeyCode::Enter) if errand.text.trim().is_empty() => {}
        (_, KeyCode::Enter) => return perform(app, errand),
        _ => edit(&mut errand.text, key),
    }
    app.dialog = Some(Dialog::Ask(errand));
    None
}

fn perform(app: &mut App, errand: Errand) -> Option<Effect> {
    if std::mem::replace(&mut app.is_busy, true) {
        app.dialog = (errand.offer.ask != Ask::Nothing).then_some(Dialog::Ask(errand));
        return None;
    }
    app.notice = Some(Notice { text: format!("{}…", errand.offer.label), is_error: false });
    Some(Effect::Perform(errand))
}

fn browse(app: &mut App, key: KeyCode) -> Option<Effect> {
    use KeyCode::{BackTab, Char, Down, End, Enter, Esc, Home, Left, PageDown, PageUp, Right, Tab as TabKey, Up};
    let page = app.scroll.height.max(2) as isize - 1;
    let top = app.scroll.top;
    match key {
        Char('q') => return Some(Effect::Quit),
        Char('?') => app.dialog = Some(Dialog::Help),
        Char(digit @ '1'..='4') => app.go_to(SCREENS[digit as usize - '1' as usize].0),
        Char('/') if app.screen == Screen::Now => app.dialog = Some(Dialog::Filter),
        Char('j') | Down => step(app, 1),
        Char('k') | Up => step(app, -1),
        Char(' ') | PageDown => step(app, page),
        Char('-') | PageUp => step(app, -page),
        Char('g') | Home => step(app, isize::MIN),
        Char('G') | End => step(app, isize::MAX),
        Char('n') | Right | TabKey => turn(app, 1),
        Char('p') | Left | BackTab => turn(app, -1),
        Char(']') => app.scroll.to(app.scroll.files.iter().copied().find(|line| *line > top)?),
        Char('[') => app.scroll.to(app.scroll.files.iter().copied().rfind(|line| *line < top).unwrap_or(0)),
        Char('t') => {
            let next = app.scroll.findings.iter().find(|line| **line > top && top < app.scroll.last_top);
            app.scroll.to(*next.or(app.scroll.findings.first())?);
        }
        Enter => {
            let task = app.selected_task()?;
            let is_ready =
                app.screen == Screen::Now && app.board.row(task).is_some_and(|row| row.stage == Stage::Ready);
            app.go_to(Screen::Task(task, if is_ready { Tab::Changes } else { Tab::Transcript }));
        }
        Esc if app.screen == Screen::Now => {
            app.filter.clear();
            app.refresh();
        }
        Esc => app.go_to(Screen::Now),
        Char(key) => return offer(app, key),
        _ => {}
    }
    None
}

/// Moves the selection in a list, and scrolls anything else.
fn step(app: &mut App, by: isize) {
    let is_list = app.screen == Screen::Now || (app.screen == Screen::Mail && by.unsigned_abs() == 1);
    if is_list {
        app.scroll.top *= usize::from(app.screen == Screen::Now);
        return app.select(app.cursor.saturating_add_signed(by));
    }
    app.scroll.to(app.scroll.top.saturating_add_signed(by));
    app.scroll.follows =
        matches!(app.screen, Screen::Task(_, Tab::Transcript)) && app.scroll.top == app.scroll.last_top;
}

/// Goes to the next card or tab.
fn turn(app: &mut App, by: isize) {
    match app.screen {
        Screen::Task(task, tab) => {
            let place = (tab as isize + by).rem_euclid(Tab::VARIANTS.len() as isize);
            app.go_to(Screen::Task(task, Tab::VARIANTS[place as usize]));
        }
        Screen::Review => app.select(app.cursor.saturating_add_signed(by)),
        _ => {}
    }
}

fn offer(app: &mut App, key: char) -> Option<Effect> {
    let (offers, name) = app.offers();
    let anywhere = [&app.board.sling, &app.board.catch_up].map(|offer| (offer.clone(), String::new()));
    let mut offers = offers.iter().map(|offer| (offer.clone(), name.clone())).chain(anywhere);
    let (offer, subject) = offers.find(|(offer, _)| offer.key == key)?;
    let errand = Errand { offer, subject, text: String::new() };
    if errand.offer.ask == Ask::Nothing {
        return perform(app, errand);
    }
    app.dialog = Some(Dialog::Ask(errand));
    None
}
