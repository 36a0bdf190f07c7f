//! A command that has run, with assertions that show all that it printed.

use std::process::Output;

use serde_json::Value;

pub struct Ran {
    pub command: String,
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn new(command: String, output: &Output) -> Self {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self { command, code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}\n{}{}", self.command, self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    /// Requires the text on stdout or stderr.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        let printed = format!("{}{}", self.stdout, self.stderr);
        assert!(printed.contains(text), "{} did not say {text:?}:\n{printed}", self.command);
        self
    }

    /// Requires exit status 1, with the text on stderr.
    #[track_caller]
    pub fn fails(self, text: &str) -> Self {
        assert!(
            self.stderr.contains(text),
            "{} did not complain of {text:?}:\n{}{}",
            self.command,
            self.stdout,
            self.stderr
        );
        self.exits(1)
    }

    #[track_caller]
    pub fn text(self) -> String {
        self.ok().stdout.trim_end().to_owned()
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.text()).expect("stdout is JSON")
    }
}
