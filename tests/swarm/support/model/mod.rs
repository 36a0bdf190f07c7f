//! A scripted model server on loopback, so that tests can run real agent CLIs with no key and no network.
//!
//! ```ignore
//! let model = MockModel::start();
//! model.agent("ada", [Step::write("a.txt", "hi\n"), Step::shell("sw done")]);
//! // Run a CLI with `model.url()` as its base URL.
//! assert!(model.requests_of("ada")[0].text().contains("add a.txt"));
//! ```

mod anthropic;
mod api;
mod chat;
mod gemini;
mod request;
mod responses;
mod script;
mod server;
mod step;
mod tests;
mod toolbox;

pub use request::Request;
pub use step::Step;

use script::{Calls, Key};
use server::Server;

/// The server stops when this is dropped, and the test then fails if a step could not be played.
pub struct MockModel {
    server: Server,
}

impl MockModel {
    pub fn start() -> Self {
        Self { server: Server::start() }
    }

    /// `http://127.0.0.1:PORT`. Clients of the OpenAI APIs want `/v1` after it.
    pub fn url(&self) -> String {
        self.server.url()
    }

    /// Appends steps to the script of the conversation that contains `key` in its system prompt or messages.
    ///
    /// Each request that offers tools takes one step, and a retry is a request too. With no step left, or no script,
    /// the answer is "done". If a request contains several keys, the one that comes first in it counts.
    pub fn script(&self, key: &str, steps: impl IntoIterator<Item = Step>) {
        self.server.state().scripts.append(Key::text(key), Calls::WithTools, steps);
    }

    /// [`Self::script`] for the conversation of the agent called `name`.
    pub fn agent(&self, name: &str, steps: impl IntoIterator<Item = Step>) {
        self.server.state().scripts.append(Key::agent(name), Calls::WithTools, steps);
    }

    /// [`Self::script`] for requests that offer no tools. Other scripts ignore those, because CLIs make them on the
    /// side for titles and summaries.
    pub fn script_without_tools(&self, key: &str, steps: impl IntoIterator<Item = Step>) {
        self.server.state().scripts.append(Key::text(key), Calls::WithoutTools, steps);
    }

    /// Removes the next [`Step::persistent`] step of an agent, or of the script with that key.
    pub fn clear(&self, name: &str) {
        let removed = self.server.state().scripts.remove_persistent(name);
        assert!(removed, "the script of {name} has no persistent step");
    }

    /// Every request for an answer so far, oldest first. A request is listed before it is answered.
    pub fn requests(&self) -> Vec<Request> {
        self.server.state().log.iter().map(|(_, request)| request.clone()).collect()
    }

    /// The requests of an agent, scripted or not, or of the script with that key. Side requests are left out.
    pub fn requests_of(&self, name: &str) -> Vec<Request> {
        let agent = Key::agent(name);
        let belongs = |script: &Option<Key>, request: &Request| {
            script.as_ref().is_some_and(|key| key.is_called(name))
                || (Calls::of(request) == Calls::WithTools && agent.position_in(&request.conversation()).is_some())
        };
        let state = self.server.state();
        state.log.iter().filter(|(script, request)| belongs(script, request)).map(|(_, it)| it.clone()).collect()
    }
}
