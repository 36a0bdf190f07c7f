//! After each look at a CLI in tmux: whether its turn goes on, and when to look next.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::waking::Attempt;
use super::{Activity, Attendance, FIRST_PAUSE, LONGEST_PAUSE, words_on};
use crate::model::agent::Agent;
use crate::model::text::one_line;
use crate::model::turn::{Blockage, Outcome};
use crate::runtime::{Ending, Screen};
use crate::worker::allowance;
use crate::worker::record::Close;
use crate::worker::runner::TurnContext;

/// The session is made known when the CLI takes input, or else after this long.
const ANNOUNCE_AFTER: Duration = Duration::from_secs(10);
/// How long a CLI may take to begin its session, and a person to come and answer its dialog.
const START_PATIENCE: Duration = Duration::from_secs(30);

impl Attendance<'_> {
    pub(super) fn review(&mut self) -> Result<Option<Close>> {
        let agent = self.context.agent()?;
        // Cutting off its last words would void its claim, and cost a turn in which it only claims again.
        let is_finishing = agent.progress.claim.is_some() && matches!(self.activity, Activity::Busy);
        if !agent.progress.attached && !is_finishing {
            return self.hand_back("a person steered you, and has handed you back; keep to what they said").map(Some);
        }
        let is_steered = agent.progress.steered;
        let is_at_rest = is_steered && matches!(self.activity, Activity::Idle(_)) && self.pause == LONGEST_PAUSE;
        let next_look = Instant::now() + self.pause;
        // A ring must not put the look off.
        let planned = self.next_look.filter(|planned| *planned > Instant::now());
        self.next_look = (!is_at_rest).then(|| planned.map_or(next_look, |planned| planned.min(next_look)));

        let notice = format!("a person is steering it in tmux; `sw detach {}` hands it back", agent.name);
        if is_steered != (agent.reason.as_ref() == Some(&notice)) {
            self.context.update(|agent| agent.reason = is_steered.then_some(notice))?;
        }
        if !matches!(self.activity, Activity::Starting) || self.opened_at.elapsed() > ANNOUNCE_AFTER {
            self.announce()?;
        }
        match &self.activity {
            Activity::Starting => self.review_start(&agent),
            Activity::Busy => self.review_work(&agent),
            Activity::Idle(ending) => self.review_rest(&agent, ending.clone()),
        }
    }

    fn announce(&mut self) -> Result<()> {
        if std::mem::replace(&mut self.is_announced, true) {
            return Ok(());
        }
        let TurnContext { project, turn, .. } = self.context;
        project.store.write_quietly(|tx| tx.set_turn_process(turn.id, Some(self.pane.pid), Some(&self.session)))
    }

    /// Nothing ever answers a dialog but a person.
    fn review_start(&mut self, agent: &Agent) -> Result<Option<Close>> {
        if let Some((keys, read)) = self.opening_keys.zip(self.observer.screen_reader())
            && self.waker.type_prompt(keys, &self.pane.id, read)? == Attempt::UnderWay
        {
            self.look_soon();
        }
        let screen = self.pane.id.screen()?;
        if !self.awaits_own_prompt
            && matches!(self.observer.screen_reader().map(|read| read(&screen)), Some(Screen::Input(_)))
        {
            self.activity = Activity::unprompted();
            return self.review();
        }
        let shows_dialog = self.observer.shows_dialog(&screen);
        if shows_dialog && agent.progress.steered {
            self.announce()?;
        }
        let is_stuck = self.opened_at.elapsed() > START_PATIENCE || (shows_dialog && !agent.progress.steered);
        if !is_stuck || self.pane.id.is_watched()? {
            return Ok(None);
        }
        Ok(Some(self.held_up_by(&screen, agent)))
    }

    fn look_soon(&mut self) {
        (self.pause, self.next_look) = (FIRST_PAUSE, Some(Instant::now() + FIRST_PAUSE));
    }

    fn held_up_by(&self, screen: &str, agent: &Agent) -> Close {
        let why = format!(
            "{} waits at a question of its own in tmux, `{}`; answer it with `sw attach {}`",
            self.context.runtime.name,
            question_on(screen),
            agent.name
        );
        Err(Outcome::Blocked(Blockage::with_resuming_remedy(why)))
    }

    fn review_work(&mut self, agent: &Agent) -> Result<Option<Close>> {
        if let Some(close) = self.record.cut_off() {
            return Ok(Some(close));
        }
        if self.forecast.next_look().is_some_and(|look| look <= Instant::now()) {
            self.forecast.look(self.context.project, agent.task, &self.context.worktree.git());
        }
        if let Some(close) = self.stopped_to_ask(agent)? {
            return Ok(Some(close));
        }
        if Instant::now() < self.record.vitals.next_sample() {
            return Ok(None);
        }
        if self.has_person()? {
            self.record.vitals.saw_progress();
            return Ok(None);
        }
        Ok(self.record.vitals.sample("")?.map(Err))
    }

    /// A CLI may also show a dialog in the middle of its work.
    fn stopped_to_ask(&self, agent: &Agent) -> Result<Option<Close>> {
        let is_due = self.pause == LONGEST_PAUSE && !agent.progress.steered;
        let Some(read) = self.observer.screen_reader().filter(|_| is_due) else { return Ok(None) };
        let screen = self.pane.id.screen()?;
        let close = match read(&screen) {
            Screen::Dialog => self.held_up_by(&screen, agent),
            Screen::Limit => Ok(Ending::Limited { why: question_on(&screen), until: None }),
            Screen::Input(_) | Screen::Other => return Ok(None),
        };
        Ok((!self.pane.id.is_watched()?).then_some(close))
    }

    /// With nobody there the turn is over, as a headless one would be. Otherwise mail wakes the CLI where it is.
    fn review_rest(&mut self, agent: &Agent, ending: Ending) -> Result<Option<Close>> {
        let TurnContext { project, turn, .. } = self.context;
        if !self.has_person()? {
            // In one transaction, or `sw attach` could be given a session that is about to end.
            let is_over = project.store.write_quietly(|tx| {
                let is_over = !tx.agent(turn.task)?.progress.steered;
                is_over.then(|| tx.set_turn_process(turn.id, None, None)).transpose()
            })?;
            return Ok(is_over.map(|()| Ok(ending)));
        }
        if !project.store.has_waking_mail(&agent.name)? {
            return Ok(None);
        }
        if let Err(blockage) = allowance::remaining(self.context)? {
            return Ok(Some(Err(Outcome::Blocked(blockage))));
        }
        match self.waker.wake(self.context, &*self.observer, &self.pane.id)? {
            // The mail is unread for a moment longer, and must not wake it twice.
            Attempt::Asked => self.activity = Activity::Busy,
            Attempt::UnderWay => self.look_soon(),
            Attempt::Later => {}
            Attempt::Impossible => return Ok(None),
        }
        self.next_look.get_or_insert(Instant::now() + self.pause);
        Ok(None)
    }
}

/// Leaves out what is above the last box on a screen, and above the question in that.
fn question_on(screen: &str) -> String {
    let dialog = screen.rfind("\n╭").map_or(screen, |top| &screen[top..]);
    let question = dialog.match_indices('?').find(|(at, _)| dialog[..*at].ends_with(char::is_alphabetic));
    let start = question.and_then(|(at, _)| dialog[..at].rfind('\n')).unwrap_or(0);
    one_line(&words_on(&dialog[start..]), 200).to_string()
}
