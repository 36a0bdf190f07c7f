//! A real Chromium, driven through its DevTools protocol over a pipe.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use super::World;

const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --remote-debugging-pipe";

pub struct Browser<'a> {
    world: &'a World,
    process: Child,
    replies: BufReader<ChildStdout>,
    session: Option<Value>,
    calls: u64,
    /// Exceptions, and errors in the console, such as a breach of the content security policy.
    pub errors: Vec<Value>,
}

impl<'a> Browser<'a> {
    /// `SW_TEST_BROWSER` names the program, if it is not on `PATH` under a usual name.
    pub fn open(world: &'a World, url: &str) -> Self {
        let names = std::env::var("SW_TEST_BROWSER").into_iter().chain(["chromium", "google-chrome"].map(String::from));
        let program = names.flat_map(which::which).next().expect("Chromium is missing; `scripts/test` installs it");
        // Chromium reads commands from descriptor 3 and answers on 4.
        let mut command = world.command("sh");
        command.args(["-c", r#"exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1"#, "sh"]).arg(program);
        command.args(FLAGS.split(' ')).arg(format!("--user-data-dir={}", world.root.join("browser").display()));
        // It refuses to start as root with its sandbox on.
        command.args(nix::unistd::geteuid().is_root().then_some("--no-sandbox"));
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let replies = BufReader::new(process.stdout.take().unwrap());
        let mut browser = Self { world, process, replies, session: None, calls: 0, errors: Vec::new() };
        let target = browser.call("Target.createTarget", json!({ "url": "about:blank" }));
        let attached =
            browser.call("Target.attachToTarget", json!({ "targetId": target["targetId"], "flatten": true }));
        browser.session = Some(attached["sessionId"].clone());
        browser.call("Runtime.enable", json!({}));
        browser.call("Log.enable", json!({}));
        browser.resize(1280, 800);
        browser.call("Page.navigate", json!({ "url": url }));
        browser
    }

    /// Null if the call fails, as it does while a page is being replaced.
    pub fn call(&mut self, method: &str, params: Value) -> Value {
        self.calls += 1;
        let mut call = json!({ "id": self.calls, "method": method, "params": params });
        if let Some(session) = &self.session {
            call["sessionId"] = session.clone();
        }
        self.process.stdin.as_mut().unwrap().write_all(format!("{call}\0").as_bytes()).unwrap();
        loop {
            let mut bytes = Vec::new();
            self.replies.read_until(0, &mut bytes).unwrap();
            let reply: Value = serde_json::from_slice(bytes.strip_suffix(b"\0").expect("Chromium has exited")).unwrap();
            if reply["id"] == self.calls {
                return reply["result"].clone();
            }
            if reply["method"] == "Runtime.exceptionThrown" || reply["params"]["entry"]["level"] == "error" {
                self.errors.push(reply);
            }
        }
    }

    pub fn resize(&mut self, width: u32, height: u32) {
        let metrics = json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": false });
        self.call("Emulation.setDeviceMetricsOverride", metrics);
    }

    pub fn value(&mut self, expression: &str) -> Value {
        self.call("Runtime.evaluate", json!({ "expression": expression, "returnByValue": true }))["result"]["value"]
            .clone()
    }

    #[track_caller]
    pub fn until(&mut self, expression: &str) {
        self.world.until(&format!("the page has {expression}"), || self.value(expression) == true);
    }

    /// Waits until some element that matches the selector holds the text.
    #[track_caller]
    pub fn shows(&mut self, selector: &str, text: &str) {
        let (selector, text) = (json!(selector), json!(text));
        self.until(&format!(
            "[...document.querySelectorAll({selector})].some((it) => it.textContent.includes({text}))"
        ));
    }

    /// A line feed is Enter.
    pub fn press(&mut self, keys: &str) {
        for key in keys.chars() {
            let (name, text) = if key == '\n' { ("Enter".to_owned(), '\r') } else { (key.to_string(), key) };
            self.call("Input.dispatchKeyEvent", json!({ "type": "keyDown", "key": name, "text": text }));
            self.call("Input.dispatchKeyEvent", json!({ "type": "keyUp", "key": name }));
        }
    }
}

impl Drop for Browser<'_> {
    /// Waiting closes the pipe, at which Chromium exits.
    fn drop(&mut self) {
        let _ = self.process.wait();
    }
}
