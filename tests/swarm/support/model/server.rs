//! Listens, records each request and plays its step.

use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::{self, JoinHandle};

use super::api::{self, Answer, Content, Failure, Response};
use super::script::{Key, Scripts};
use super::step::Action;
use super::toolbox::Toolbox;
use super::{Request, Step};

#[derive(Default)]
pub struct State {
    pub scripts: Scripts,
    /// Each request, with the script that it belongs to.
    pub log: Vec<(Option<Key>, Request)>,
    /// Kept because dropping a request answers it.
    hanging: Vec<tiny_http::Request>,
    /// Why steps could not be played. A panic on a server thread would not fail the test.
    mistakes: Vec<String>,
}

pub struct Server {
    listener: Arc<tiny_http::Server>,
    state: Arc<Mutex<State>>,
    acceptor: Option<JoinHandle<()>>,
}

impl Server {
    pub fn start() -> Self {
        let listener = Arc::new(tiny_http::Server::http("127.0.0.1:0").expect("a free port on loopback"));
        let state = Arc::<Mutex<State>>::default();
        let acceptor = thread::spawn({
            let (listener, state) = (listener.clone(), state.clone());
            move || {
                for incoming in listener.incoming_requests() {
                    let state = state.clone();
                    thread::spawn(move || serve(&state, incoming));
                }
            }
        });
        Self { listener, state, acceptor: Some(acceptor) }
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.listener.server_addr())
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.listener.unblock();
        let stopped = self.acceptor.take().map(JoinHandle::join);
        let State { mistakes, .. } = std::mem::take(&mut *self.state());
        if !thread::panicking() {
            assert!(matches!(stopped, Some(Ok(()))), "the mock model stopped listening early");
            assert!(mistakes.is_empty(), "the mock model could not play its script: {}", mistakes.join("; "));
        }
    }
}

fn lock(state: &Mutex<State>) -> MutexGuard<'_, State> {
    state.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

fn serve(state: &Mutex<State>, mut incoming: tiny_http::Request) {
    let response = match read(&mut incoming) {
        Ok(request) => respond(state, &request),
        Err(refusal) => Some(refusal),
    };
    match response {
        // Tests kill CLIs in the middle of a request, so a closed connection is no fault.
        Some(response) => drop(incoming.respond(response)),
        None => lock(state).hanging.push(incoming),
    }
}

fn read(incoming: &mut tiny_http::Request) -> Result<Request, Response> {
    let path = incoming.url().split('?').next().unwrap_or_default().to_owned();
    let api = api::serving(&path)
        .ok_or_else(|| Response::from_string(format!("no model API is at {path}")).with_status_code(404))?;
    let body = serde_json::from_reader(std::io::BufReader::new(incoming.as_reader()))
        .map_err(|error| api.refusal(&Failure::new(400, format!("the body is not JSON: {error}"))))?;
    Ok(Request { api, path, headers: incoming.headers().to_vec(), body: Arc::new(body) })
}

fn respond(state: &Mutex<State>, request: &Request) -> Option<Response> {
    let (step, serial) = {
        let mut state = lock(state);
        let (script, step) = state.scripts.advance(request);
        state.log.push((script, request.clone()));
        (step, state.log.len())
    };
    play(step, request, serial).unwrap_or_else(|mistake| {
        let refusal = request.api.refusal(&Failure::new(400, &mistake));
        lock(state).mistakes.push(mistake);
        Some(refusal)
    })
}

/// Gives no response for a step that hangs.
fn play(step: Step, request: &Request, serial: usize) -> Result<Option<Response>, String> {
    let (api, toolbox) = (request.api, Toolbox(request.tools()));
    let content = match step.action {
        Action::Say(text) => Content::Text(text),
        Action::Shell(command) => Content::Call(toolbox.shell(&command)?),
        Action::Write { path, content } => Content::Call(toolbox.write(&path, &content)?),
        Action::Tool { name, input } => Content::Call(toolbox.call(&name, input)),
        Action::Fail(failure) => return Ok(Some(failure.advise(api.refusal(&failure)))),
        Action::Hang => return Ok(None),
        Action::Computed(choose) => {
            let chosen =
                panic::catch_unwind(AssertUnwindSafe(|| choose(request))).map_err(|_| "a computed step panicked")?;
            return play(Step { usage: chosen.usage.or(step.usage), ..chosen }, request, serial);
        }
    };
    let answer = Answer { serial, model: request.model(), content, usage: step.usage.unwrap_or_default() };
    Ok(Some(if api.wants_stream(request) {
        api::stream_response(api.stream(&answer))
    } else {
        api::json_response(200, &api.whole(&answer))
    }))
}
