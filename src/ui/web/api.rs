//! The JSON API. Each request opens the store on a thread of its own, so a slow action holds up no other.

use std::convert::Infallible;
use std::sync::Arc;

use axum::extract::rejection::JsonRejection;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::sse::{Event, Sse};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get, post};
use axum::{Json, Router};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Site;
use crate::model::action::Action;
use crate::model::failure::describe;
use crate::model::ids::TaskId;
use crate::project::Project;
use crate::report::{board, changes, chart, costs, inspect, status, threads, timeline};
use crate::ui::act;

pub struct Refusal(StatusCode, String);

impl Refusal {
    pub fn new(status: StatusCode, why: impl Into<String>) -> Self {
        Self(status, why.into())
    }

    fn with_status(status: StatusCode) -> impl Fn(anyhow::Error) -> Self {
        move |error| Self(status, describe(&error))
    }
}

impl From<anyhow::Error> for Refusal {
    fn from(error: anyhow::Error) -> Self {
        Self::with_status(StatusCode::INTERNAL_SERVER_ERROR)(error)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.0, Json(json!({ "error": self.1 }))).into_response()
    }
}

pub fn routes() -> Router<Arc<Site>> {
    Router::new()
        .route("/status", view(status::status))
        .route("/board", view(board::board))
        .route("/graph", view(|project| Ok(chart::task_graph(&board::rows(project)?))))
        .route("/mail", view(|project| Ok(json!({ "threads": threads::threads(&project.store)? }))))
        .route("/timeline", view(|project| timeline::timeline(&project.store)))
        .route("/costs", view(|project| costs::costs(&project.store)))
        .route("/tasks/{task}", task_view(inspect::inspect))
        .route("/tasks/{task}/changes", task_view(changes::changes))
        .route("/events", get(events))
        .route("/actions", post(perform))
        .fallback(async || Refusal::new(StatusCode::NOT_FOUND, "there is no such endpoint"))
}

async fn answer<T: Serialize>(
    site: Arc<Site>,
    work: impl FnOnce(&mut Project) -> Result<T, Refusal> + Send + 'static,
) -> Response {
    let respond =
        move || -> Result<Response, Refusal> { Ok(Json(work(&mut Project::find(Some(&site.here))?)?).into_response()) };
    let outcome = tokio::task::spawn_blocking(respond).await;
    outcome.unwrap_or_else(|panic| Err(anyhow::Error::from(panic).into())).into_response()
}

fn view<T: Serialize + 'static>(look: fn(&Project) -> anyhow::Result<T>) -> MethodRouter<Arc<Site>> {
    get(move |State(site)| answer(site, move |project| Ok(look(project)?)))
}

fn task_view<T: Serialize + 'static>(look: fn(&Project, TaskId) -> anyhow::Result<T>) -> MethodRouter<Arc<Site>> {
    get(move |State(site), Path(name): Path<String>| {
        answer(site, move |project| {
            let task = project.store.find_task(&name).map_err(Refusal::with_status(StatusCode::NOT_FOUND))?;
            Ok(look(project, task.id)?)
        })
    })
}

#[derive(Deserialize)]
struct ActionRequest {
    #[serde(flatten)]
    action: Action,
    #[serde(default)]
    text: String,
}

async fn perform(State(site): State<Arc<Site>>, request: Result<Json<ActionRequest>, JsonRejection>) -> Response {
    match request {
        Ok(Json(ActionRequest { action, text })) => {
            answer(site, move |project| {
                act::perform(project, &action, &text).map_err(Refusal::with_status(StatusCode::CONFLICT))
            })
            .await
        }
        Err(rejection) => Refusal::new(rejection.status(), rejection.body_text()).into_response(),
    }
}

/// One event at once, so that a client which reconnects misses nothing, and then one after each change.
async fn events(State(site): State<Arc<Site>>) -> impl IntoResponse {
    let mut changes = site.changes.clone();
    changes.mark_changed();
    Sse::new(futures_util::stream::unfold(changes, |mut changes| async move {
        changes.changed().await.ok()?;
        Some((Ok::<_, Infallible>(Event::default().data("changed")), changes))
    }))
}
