//! The screens and the keys, over a real store and repository.

use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::crossterm::event::{Event, KeyCode};

use super::app::{App, Errand, Screen};
use super::keys::{self, Effect};
use super::{frame, text};
use crate::model::action::Action;
use crate::model::event::EventKind;
use crate::model::task::TaskState;
use crate::report::testing::Swarm;
use crate::ui::act::Done;

struct Dashboard {
    app: App,
    terminal: Terminal<TestBackend>,
}

impl Dashboard {
    fn open(swarm: &Swarm) -> Self {
        let app = App::new(swarm.project(), Screen::Now).unwrap();
        Self { app, terminal: Terminal::new(TestBackend::new(80, 24)).unwrap() }
    }

    fn screen(&mut self) -> String {
        self.terminal.draw(|frame| frame::draw(frame, &mut self.app)).unwrap();
        let buffer = self.terminal.backend().buffer();
        let rows = buffer.content.chunks(usize::from(buffer.area.width).max(1));
        rows.map(|row| row.iter().map(|cell| cell.symbol()).collect::<String>() + "\n").collect()
    }

    #[track_caller]
    fn shows(&mut self, texts: &[&str]) {
        let screen = self.screen();
        texts.iter().for_each(|text| assert!(screen.contains(text), "no {text:?} in:\n{screen}"));
    }

    /// Returns the action that the last key starts.
    fn press(&mut self, keys: &str) -> Option<Errand> {
        let mut effect = None;
        for key in keys.chars() {
            self.screen();
            let code = match key {
                '\n' => KeyCode::Enter,
                '\x1b' => KeyCode::Esc,
                key => KeyCode::Char(key),
            };
            effect = keys::handle(&mut self.app, Event::Key(code.into()));
        }
        if let Effect::Perform(errand) = effect? { Some(errand) } else { None }
    }
}

#[test]
fn a_question_comes_first_and_its_answer_survives_a_failure() {
    let swarm = Swarm::new();
    let ada = swarm.agent("ada", TaskState::Running);
    swarm.store().note(Some(ada), EventKind::Tool, "Bash: cargo test").unwrap();
    swarm.agent("bo", TaskState::NeedsYou);
    let question = swarm.ask("bo", "Tabs or **spaces**?");
    let mut dashboard = Dashboard::open(&swarm);
    dashboard.shows(&["Needs you", "▌ bo asks  Tabs or spaces?", "● running", "Bash: cargo test", "r reply"]);

    dashboard.press("rtabs");
    keys::handle(&mut dashboard.app, Event::Paste(",\rq".to_owned()));
    let errand = dashboard.press("\n").unwrap();
    assert_eq!((&errand.offer.request, errand.text.as_str()), (&Action::Reply { message: question }, "tabs,\nq"));
    dashboard.app.finish(errand, Err(anyhow::anyhow!("the disk is full")));
    dashboard.shows(&["the disk is full", "› tabs,"]);
}

#[test]
fn the_review_warns_of_a_deleted_test_and_moves_on_after_a_verdict() {
    let swarm = Swarm::new();
    let (ada, tip) =
        swarm.finished("ada", "tests/a.py", "import a\ndef test_sum():\n    assert a.sum()\n", "import a\n");
    swarm.finished("bo", "b.txt", "one\n", "two\n");
    let mut dashboard = Dashboard::open(&swarm);
    dashboard.press("2");
    dashboard.shows(&[
        "1 of 2",
        "Test deleted  test_sum",
        "no gate run on record",
        "What ada did",
        "▲   2 - def test_sum",
    ]);

    let errand = dashboard.press("l").unwrap();
    assert_eq!(errand.offer.request, Action::Land { task: ada, tip });
    assert!(dashboard.press("l").is_none());
    dashboard.app.finish(errand, Ok(Done { message: "Queued.".to_owned(), tmux: None }));
    dashboard.shows(&["2 of 2", "+ two", "Queued."]);
}

#[test]
fn among_200_agents_the_selection_stays_with_its_agent_and_stopping_asks_first() {
    let swarm = Swarm::new();
    let tasks: Vec<_> = (0..200).map(|n| swarm.agent(&format!("agent-{n}"), TaskState::Running)).collect();
    let mut dashboard = Dashboard::open(&swarm);
    dashboard.press("G");
    dashboard.shows(&["of 200", "▌ agent-199"]);

    swarm.store().write(|tx| tx.update(tasks[0], |agent| agent.halt(TaskState::Stopped, "stopped"))).unwrap();
    dashboard.app.refresh();
    dashboard.shows(&["▌ agent-199"]);
    assert!(dashboard.press("/agent-77\nXn").is_none());
    assert_eq!(dashboard.press("Xy").unwrap().offer.request, Action::Stop { task: tasks[77] });
}

#[test]
fn no_screen_at_any_size_panics_or_passes_on_a_control_character() {
    let hostile = "\x1b]0;title\x07\x1b[2J\u{9b}31m\r\t漢字 &#27;[1m ".repeat(9);
    let swarm = Swarm::new();
    let (ada, _) = swarm.finished("ada", "a\x1b.txt", "one\n", &hostile);
    swarm.ask("ada", &hostile);
    swarm.store().note(Some(ada), EventKind::Said, &hostile).unwrap();
    swarm.store().note(Some(ada), EventKind::Error, &hostile).unwrap();
    let mut dashboard = Dashboard::open(&swarm);
    for (width, height) in [(80, 24), (200, 60), (20, 8), (5, 30), (1, 1), (0, 0)] {
        dashboard.terminal.backend_mut().resize(width, height);
        for key in "1r\x1bj\nnGn2t]b\x1b34? ".chars() {
            dashboard.press(&key.to_string());
            assert!(!dashboard.screen().contains(|c: char| c.is_control() && c != '\n'));
        }
    }
}

#[test]
fn wrapping_keeps_every_character_within_the_width() {
    let words = "a 漢字漢字漢字 bb   ccccccccccccccc d\n\n  e";
    for width in 4..20 {
        let lines = text::hanging(text::span("> ", text::PLAIN), &[text::span(words, text::PLAIN)], width);
        let lines: Vec<String> = lines.iter().map(|line| line.to_string().trim_end().to_owned()).collect();
        assert!(lines.iter().all(|line| unicode_width::UnicodeWidthStr::width(line.as_str()) <= width), "{lines:?}");
        assert_eq!(lines.concat().replace([' ', '>'], ""), words.replace([' ', '\n'], ""));
    }
}
