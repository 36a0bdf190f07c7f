//! What the dashboard shows, and where the user is in it.

use anyhow::Result;

use super::card::DiffLines;
use crate::model::action::{Action, Offer};
use crate::model::failure::describe;
use crate::model::ids::{MessageId, TaskId};
use crate::project::Project;
use crate::report::board::{self, Board, Row};
use crate::report::changes::{self, Changes};
use crate::report::inspect::{self, Inspection};
use crate::report::stage::Stage;
use crate::report::threads::{self, Thread};
use crate::report::timeline::{self, Timeline};
use crate::ui::act::Done;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Screen {
    Now,
    Review,
    Mail,
    Timeline,
    Task(TaskId, Tab),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray)]
pub enum Tab {
    Transcript,
    Changes,
    Documents,
}

/// Something that can be selected. The selection follows it when the list changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pick {
    Need(Option<TaskId>, Option<MessageId>),
    Task(TaskId),
    Thread(MessageId),
}

/// An action on its way: being asked about, or being carried out.
#[derive(Clone, Debug)]
pub struct Errand {
    pub offer: Offer,
    /// What it is done to.
    pub subject: String,
    pub text: String,
}

pub enum Dialog {
    Help,
    Filter,
    Ask(Errand),
}

pub struct Notice {
    pub text: String,
    pub is_error: bool,
}

/// The task that is open, in the review or on its own.
pub struct Card {
    pub inspection: Inspection,
    /// With the revision that they are of. They are read only while they are shown.
    pub changes: Option<(String, Result<Changes>)>,
    pub diff_lines: Option<DiffLines>,
}

/// A position in a page of lines. Drawing keeps it within the page.
#[derive(Default)]
pub struct Scroll {
    pub top: usize,
    pub height: usize,
    pub last_top: usize,
    /// It stays at the end as lines are added.
    pub follows: bool,
    /// The lines at which files begin, and those that findings point at.
    pub files: Vec<usize>,
    pub findings: Vec<usize>,
}

pub struct App {
    pub project: Project,
    pub board: Board,
    pub threads: Vec<Thread>,
    pub timeline: Option<Timeline>,
    pub card: Option<Card>,
    pub screen: Screen,
    /// A place in `picks`.
    pub cursor: usize,
    selected: Option<Pick>,
    pub scroll: Scroll,
    pub filter: String,
    pub dialog: Option<Dialog>,
    pub notice: Option<Notice>,
    /// An action is under way, and no other starts until it has ended.
    pub is_busy: bool,
}

impl App {
    pub fn new(project: Project, screen: Screen) -> Result<Self> {
        let mut app = Self {
            board: board::board(&project)?,
            project,
            threads: Vec::new(),
            timeline: None,
            card: None,
            screen,
            cursor: 0,
            selected: None,
            scroll: Scroll::default(),
            filter: String::new(),
            dialog: None,
            notice: None,
            is_busy: false,
        };
        app.go_to(screen);
        Ok(app)
    }

    pub fn rows(&self) -> impl Iterator<Item = &Row> {
        let wanted = self.filter.to_lowercase();
        let text = |row: &Row| format!("{} {} {} {}", row.task, row.name(), row.stage, row.title).to_lowercase();
        self.board.rows.iter().filter(move |row| wanted.is_empty() || text(row).contains(&wanted))
    }

    pub fn picks(&self) -> Vec<Pick> {
        match self.screen {
            Screen::Now => {
                let needs = self.board.inbox.iter().map(|item| Pick::Need(item.task, item.message));
                needs.chain(self.rows().map(|row| Pick::Task(row.task))).collect()
            }
            Screen::Review => self.board.review.iter().copied().map(Pick::Task).collect(),
            Screen::Mail => self.threads.iter().map(|thread| Pick::Thread(thread.id)).collect(),
            Screen::Timeline => Vec::new(),
            Screen::Task(task, _) => vec![Pick::Task(task)],
        }
    }

    pub fn selected_task(&self) -> Option<TaskId> {
        match self.selected? {
            Pick::Need(task, _) => task,
            Pick::Task(task) => Some(task),
            Pick::Thread(_) => None,
        }
    }

    /// What can be done to the selection, and its name.
    pub fn offers(&self) -> (&[Offer], String) {
        let offers = match (self.selected, &self.card) {
            (_, Some(card)) => Some((&card.inspection.offers, card.inspection.name())),
            (Some(Pick::Need(..)), _) => {
                self.board.inbox.get(self.cursor).map(|item| (&item.offers, item.heading.clone()))
            }
            (Some(Pick::Task(task)), _) => self.board.row(task).map(|row| (&row.offers, row.name())),
            (Some(Pick::Thread(_)), _) => {
                self.threads.get(self.cursor).map(|thread| (&thread.offers, thread.subject.clone()))
            }
            (None, None) => None,
        };
        offers.map(|(offers, name)| (offers.as_slice(), name)).unwrap_or_default()
    }

    pub fn go_to(&mut self, screen: Screen) {
        let task = self.selected_task().filter(|_| screen == Screen::Review || matches!(self.screen, Screen::Task(..)));
        (self.screen, self.cursor) = (screen, 0);
        self.selected = task.map(Pick::Task).filter(|pick| self.picks().contains(pick));
        if screen == Screen::Review && self.selected.is_none() {
            self.cursor = self.next_to_review(None).unwrap_or(0);
        }
        self.scroll = Scroll { follows: matches!(screen, Screen::Task(_, Tab::Transcript)), ..Scroll::default() };
        self.refresh();
    }

    pub fn select(&mut self, place: usize) {
        let picks = self.picks();
        self.cursor = place.min(picks.len().saturating_sub(1));
        self.selected = picks.get(self.cursor).copied();
        self.attempt(Self::load_card);
    }

    pub fn refresh(&mut self) {
        self.attempt(|app| {
            app.board = board::board(&app.project)?;
            match app.screen {
                Screen::Mail => app.threads = threads::threads(&app.project.store)?,
                Screen::Timeline => app.timeline = Some(timeline::timeline(&app.project.store)?),
                _ => {}
            }
            Ok(())
        });
        let picks = self.picks();
        let moved_to = || picks.iter().position(|pick| Some(*pick) == self.selected);
        let has_stayed = picks.get(self.cursor).copied() == self.selected;
        self.select(if has_stayed { self.cursor } else { moved_to().unwrap_or(self.cursor) });
    }

    fn attempt(&mut self, load: impl FnOnce(&mut Self) -> Result<()>) {
        if let Err(error) = load(self) {
            self.notice = Some(Notice { text: describe(&error), is_error: true });
        }
    }

    fn load_card(&mut self) -> Result<()> {
        let earlier = self.card.take();
        let Some(task) = self.selected_task().filter(|_| self.screen != Screen::Now) else { return Ok(()) };
        let inspection = inspect::inspect(&self.project, task)?;
        let mut card = match earlier.filter(|card| card.inspection.detail.task.id == task) {
            Some(card) => Card { inspection, ..card },
            None => {
                self.scroll.top = 0;
                Card { inspection, changes: None, diff_lines: None }
            }
        };
        let is_stale = card.changes.as_ref().is_none_or(|(revision, _)| *revision != card.inspection.revision);
        if is_stale && matches!(self.screen, Screen::Review | Screen::Task(_, Tab::Changes)) {
            card.changes = Some((card.inspection.revision.clone(), changes::changes(&self.project, task)));
            card.diff_lines = None;
        }
        self.card = Some(card);
        Ok(())
    }

    /// The place of the next task that waits for a verdict, going round the end.
    fn next_to_review(&self, after: Option<TaskId>) -> Option<usize> {
        let is_ready = |task: TaskId| self.board.row(task).is_some_and(|row| row.stage == Stage::Ready);
        let ready = self.board.review.iter().enumerate().filter(|(_, task)| is_ready(**task));
        ready.min_by_key(|(_, task)| (Some(**task) <= after, **task)).map(|(place, _)| place)
    }

    pub fn finish(&mut self, errand: Errand, result: Result<Done>) {
        self.is_busy = false;
        let judged = match errand.offer.request {
            Action::Land { task, .. } | Action::SendBack { task } | Action::Drop { task } => Some(task),
            _ => None,
        };
        let moves_on = result.is_ok() && self.screen == Screen::Review && judged.is_some();
        self.notice = Some(match result {
            Ok(done) => Notice { text: done.message, is_error: false },
            Err(error) => {
                // What was typed is not lost.
                if !errand.text.is_empty() {
                    self.dialog.get_or_insert(Dialog::Ask(errand));
                }
                Notice { text: describe(&error), is_error: true }
            }
        });
        self.refresh();
        if let Some(place) = self.next_to_review(judged).filter(|_| moves_on) {
            self.select(place);
        }
    }
}

impl Scroll {
    pub fn to(&mut self, top: usize) {
        self.top = top.min(self.last_top);
        self.follows = false;
    }

    /// The lines of a page that are in view.
    pub fn window(&mut self, lines: usize, height: u16) -> std::ops::Range<usize> {
        self.height = height.into();
        self.last_top = lines.saturating_sub(self.height);
        self.top = if self.follows { self.last_top } else { self.top.min(self.last_top) };
        self.top..lines.min(self.top + self.height)
    }
}
