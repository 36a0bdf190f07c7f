//! A real bare remote, and a mock of GitHub's API that the real `gh` is pointed at.

use std::cell::RefCell;
use std::io::{BufRead, BufReader, Lines, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use super::{World, tools};

/// `gh` speaks plain HTTP to this host, and so can be sent to the mock as to a proxy.
const HOST: &str = "github.localhost";

pub struct GitHub {
    server: RefCell<(Child, Lines<BufReader<ChildStdout>>)>,
}

/// Where `scripts/test` installs GitHub's schema and `sd`.
pub fn modules() -> PathBuf {
    let modules = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/tools/forge/node_modules");
    assert!(modules.exists(), "{} is missing: run `scripts/test` to install it", modules.display());
    modules
}

impl GitHub {
    /// Gives the world the remote `origin`, at `../origin.git`, and another person's clone of that at `../clone`.
    pub fn join(world: &mut World) -> Self {
        let (url, bare) = (format!("http://{HOST}/acme/app.git"), world.root.join("origin.git"));
        world.git(["config", "--global", &format!("url.{}.insteadOf", bare.display()), &url]);
        let script = "git clone -q --bare . ../origin.git && git clone -q ../origin.git ../clone";
        world.sh(&format!("{script} && git remote add origin {url}")).ok();
        let mut server = world.command(tools::bin_dir().join("node"));
        server.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/swarm/support/github/server.mts"));
        let server = server.arg(modules()).env("NODE_NO_WARNINGS", "1").current_dir(bare);
        let mut server = server.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(server.stdout.take().unwrap()).lines();
        let proxy = format!("http://127.0.0.1:{}", lines.next().expect("the mock starts").unwrap());
        let gh = which::which("gh").expect("gh is installed: `scripts/test` sees to that");
        world.prepend_path(gh.parent().unwrap()).set("GH_HOST", HOST).set("GH_TELEMETRY", "0");
        // Whatever `gh` asks for, it reaches only the mock.
        world.set("HTTP_PROXY", &proxy).set("HTTPS_PROXY", &proxy);
        world.set("GH_TOKEN", "dummy-token-for-tests").set("GH_ENTERPRISE_TOKEN", "dummy-token-for-tests");
        Self { server: RefCell::new((server, lines)) }
    }

    /// One of the `orders` in `server.mts`.
    pub fn order(&self, name: &str, details: Value) -> Value {
        let (server, lines) = &mut *self.server.borrow_mut();
        writeln!(server.stdin.as_ref().unwrap(), "{}", json!([name, details])).unwrap();
        serde_json::from_str(&lines.next().expect("the mock answers").unwrap()).unwrap()
    }

    pub fn look(&self) -> Value {
        self.order("look", json!({}))
    }

    pub fn pull(&self, number: usize) -> Value {
        self.look()["pulls"][number - 1].clone()
    }

    /// The queries and the paths that have been asked for and that hold the text.
    pub fn requests(&self, text: &str) -> Vec<String> {
        let requests: Vec<String> = serde_json::from_value(self.look()["requests"].take()).unwrap();
        requests.into_iter().filter(|request| request.contains(text)).collect()
    }
}

impl Drop for GitHub {
    fn drop(&mut self) {
        let violations = (!std::thread::panicking()).then(|| self.look()["violations"].take());
        self.server.get_mut().0.wait().unwrap();
        assert!(violations.as_ref().is_none_or(|list| *list == json!([])), "against GitHub's schema: {violations:?}");
    }
}
