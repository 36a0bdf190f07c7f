//! `sw serve`: the page and its API, on loopback. `docs/api.md` describes the API.

mod access;
mod api;

use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;
use tokio::sync::watch;

use super::pulse;
use crate::model::failure::failure;
use crate::model::ids::Token;
use crate::project::Project;

const DEFAULT_PORT: u16 = 7420;

macro_rules! assets {
    ($($type:literal: $($name:literal)*;)*) => {
        &[$($((concat!("/", $name), $type, include_str!(concat!("../../../web/", $name))),)*)*]
    };
}

/// These hold no data, so they are served without the token.
const ASSETS: &[(&str, &str, &str)] = assets! {
    "text/html; charset=utf-8": "index.html";
    "image/svg+xml": "icon.svg";
    "text/css; charset=utf-8": "base.css" "screens.css" "card.css";
    "text/javascript; charset=utf-8":
        "app.js" "api.js" "dom.js" "parts.js" "actions.js" "now.js" "card.js" "diff.js" "review.js" "mail.js" "charts.js";
};

struct Site {
    /// Where the command was typed.
    here: PathBuf,
    token: Token,
    changes: watch::Receiver<()>,
}

pub struct Server {
    listener: TcpListener,
    site: Arc<Site>,
}

impl Server {
    /// With no port, it takes the usual one, or any if that is in use.
    pub fn bind(project: &Project, port: Option<u16>) -> Result<Self> {
        let bind = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
        let listener = port.map_or_else(|| bind(DEFAULT_PORT).or_else(|_| bind(0)), bind).map_err(|error| {
            failure(format!("cannot listen on port {}: {error}", port.unwrap_or(0)), "`--port 0` takes any free port")
        })?;
        listener.set_nonblocking(true)?;
        let (notify, changes) = watch::channel(());
        pulse::start(project, move || notify.send_replace(()))?;
        Ok(Self { listener, site: Arc::new(Site { here: project.here().to_owned(), token: Token::random(), changes }) })
    }

    pub fn url(&self) -> Result<String> {
        Ok(format!("http://{}/?token={}", self.listener.local_addr()?, self.site.token))
    }

    /// Serves until the process is ended.
    pub fn run(self) -> Result<()> {
        let mut router = Router::new().nest("/api", api::routes());
        for &(path, kind, text) in ASSETS {
            let path = path.trim_end_matches("index.html");
            router = router.route(path, get(move || async move { ([(CONTENT_TYPE, kind)], text) }));
        }
        let router = router.layer(axum::middleware::from_fn_with_state(self.site.clone(), access::check));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().max_blocking_threads(8).build()?;
        runtime.block_on(async {
            Ok(axum::serve(tokio::net::TcpListener::from_std(self.listener)?, router.with_state(self.site)).await?)
        })
    }
}
