//! Which step answers which request.

use std::collections::{BTreeMap, VecDeque};

use super::{Request, Step};

/// The text by which a conversation is recognised.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key(String);

impl Key {
    pub fn text(text: &str) -> Self {
        Self(text.to_owned())
    }

    /// The sentence with which sw opens an agent's prompt.
    pub fn agent(name: &str) -> Self {
        Self(format!("You are the agent \"{name}\"."))
    }

    pub fn is_called(&self, name: &str) -> bool {
        self.0 == name || *self == Self::agent(name)
    }

    pub fn position_in(&self, conversation: &str) -> Option<usize> {
        conversation.find(&self.0)
    }
}

/// The kind of request that a script answers.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Calls {
    WithTools,
    WithoutTools,
}

impl Calls {
    pub fn of(request: &Request) -> Self {
        if request.tools().is_empty() { Self::WithoutTools } else { Self::WithTools }
    }
}

#[derive(Default)]
pub struct Scripts(BTreeMap<(Key, Calls), VecDeque<Step>>);

impl Scripts {
    pub fn append(&mut self, key: Key, calls: Calls, steps: impl IntoIterator<Item = Step>) {
        self.0.entry((key, calls)).or_default().extend(steps);
    }

    /// Takes the step that is due, and names the script that the request belongs to.
    pub fn advance(&mut self, request: &Request) -> (Option<Key>, Step) {
        let (conversation, kind) = (request.conversation(), Calls::of(request));
        // A conversation opens with its own key, and may quote another's later. The reversed order lets "task 10" win
        // a tie with "task 1".
        let script = (self.0.iter_mut().rev())
            .filter(|((_, calls), _)| *calls == kind)
            .filter_map(|((key, _), steps)| Some((key.position_in(&conversation)?, key, steps)))
            .min_by_key(|(position, ..)| *position);
        let (key, step) = script.map(|(_, key, steps)| (key.clone(), take(steps))).unzip();
        (key, step.flatten().unwrap_or_else(|| Step::say("done")))
    }

    pub fn remove_persistent(&mut self, name: &str) -> bool {
        (self.0.iter_mut())
            .filter(|((key, _), _)| key.is_called(name))
            .find_map(|(_, steps)| steps.remove(steps.iter().position(|step| step.persistent)?))
            .is_some()
    }
}

fn take(steps: &mut VecDeque<Step>) -> Option<Step> {
    steps.pop_front_if(|step| !step.persistent).or_else(|| steps.front().cloned())
}
