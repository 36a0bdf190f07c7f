//! What the adapters share in setting up a turn.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::{Confine, Features, Gateway, Input, Invocation, Launch, Memory, Reader, credentials};
use crate::model::template;
use crate::sys::environment::{self, Changes};
use crate::sys::files;

/// Holds a gateway's token for a CLI whose settings name a variable.
pub const GATEWAY_TOKEN: &str = "SW_GATEWAY_TOKEN";
/// The name under which a CLI knows the gateway.
pub const GATEWAY: &str = "sw-gateway";

impl Features {
    /// A CLI that resumes conversations, has a place for instructions, and offers no way to wrap its shell.
    pub(super) const USUAL: Self =
        Self { memory: Memory::Session, claims_by_exit: false, takes_instructions: true, confinement: Confine::Whole };
    pub(super) const WITHOUT_INSTRUCTIONS: Self = Self { takes_instructions: false, ..Self::USUAL };
}

impl Invocation {
    pub(super) fn new(reader: impl Reader + 'static) -> Self {
        Self { args: Vec::new(), environment: Changes::default(), input: Input::Prompt, reader: Box::new(reader) }
    }

    /// Adds fixed arguments, which are separated by spaces.
    pub(super) fn flags(mut self, flags: &'static str) -> Self {
        self.args.extend(flags.split_whitespace().map(Into::into));
        self
    }

    pub(super) fn option(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.args.extend([name.into(), value.as_ref().to_owned()]);
        self
    }

    pub(super) fn optional(self, name: &str, value: Option<impl AsRef<OsStr>>) -> Self {
        value.into_iter().fold(self, |invocation, value| invocation.option(name, value))
    }

    pub(super) fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.environment.set(name, value);
        self
    }

    /// Has every bash below the CLI run sw's script first, which keeps the keys from it, and then the user's own.
    pub(super) fn before_bash(self, launch: &Launch) -> Result<Self> {
        let keys = Vec::from_iter(credentials::all_keys()).join(" ");
        let script = format!("SW_KEY_NAMES=({keys})\n{}", include_str!("../../hooks/before-bash.sh"));
        let users_own =
            environment::get("BASH_ENV").map(|path| shlex::try_quote(&path).map(|path| format!(". {path}")));
        let file = launch.file("before-bash.sh", [script, users_own.transpose()?.unwrap_or_default()].join("\n"))?;
        let invocation = self.env("SW_BIN", launch.sw.parent().unwrap_or(launch.sw));
        // Bash expands this value, so the path itself could not be given.
        Ok(invocation.env("BASH_ENV", "$SW_BEFORE_BASH").env("SW_BEFORE_BASH", file))
    }
}

impl Launch<'_> {
    /// For the flags that differ in a terminal.
    pub(super) fn either(&self, headless: &'static str, interactive: &'static str) -> &'static str {
        if self.interactive { interactive } else { headless }
    }

    /// Whether sw has the first word in a terminal.
    pub(super) fn prompts_terminal(&self) -> bool {
        self.interactive && !self.prompt.is_empty()
    }

    /// For a CLI that reads a prompt on stdin only when it is headless.
    pub(super) fn input(&self) -> Input {
        if self.interactive { Input::Terminal } else { Input::Prompt }
    }

    /// Writes a file in the agent's private folder.
    pub(super) fn file(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<PathBuf> {
        let path = self.dir.join(name);
        files::create_private_dir(path.parent().unwrap_or(self.dir))?;
        files::write_atomically(&path, contents)?;
        Ok(path)
    }

    /// Fills in hook settings. Their `guard`, `mail`, `prime` and `report` are shell commands, written as JSON strings.
    pub(super) fn hooks(&self, settings: &str) -> Result<String> {
        let sw = shlex::try_quote(self.sw.to_str().context("the path of sw is not UTF-8")?)?;
        let command = |arguments: &str| Value::from(format!("{sw} {arguments}")).to_string();
        let commands = json!({
            "guard": command("guard"),
            "mail": command("mail check --inject"),
            "prime": command("prime --hook"),
            "report": command("pane report"),
        });
        template::render(settings, &commands)
    }

    /// The conversation's id, for a CLI that lets its caller choose one.
    pub(super) fn session_or_new(&self) -> String {
        self.session.map_or_else(|| uuid::Uuid::new_v4().to_string(), str::to_owned)
    }

    /// What spending is put down to until the CLI names a model.
    pub(super) fn model_to_bill(&self) -> String {
        self.model.unwrap_or("default").to_owned()
    }

    /// The model, for a CLI that names one as `PROVIDER/MODEL`.
    pub(super) fn model_with_provider(&self) -> Option<String> {
        self.gateway.map(|gateway| format!("{GATEWAY}/{}", gateway.model)).or(self.model.map(str::to_owned))
    }
}

impl Gateway {
    /// Clients of the OpenAI APIs expect the version in the URL, where those of the other APIs add it themselves.
    pub(super) fn openai_url(&self) -> String {
        let url = self.base_url.trim_end_matches('/');
        let is_version = |part: &str| part.strip_prefix('v').is_some_and(|rest| rest.starts_with(char::is_numeric));
        if url.split('/').skip(3).any(is_version) { url.to_owned() } else { format!("{url}/v1") }
    }
}

/// The folder that a variable names, or else its usual place in the home.
pub fn folder(variable: &str, home: &Path, usual: &str) -> PathBuf {
    environment::get(variable).map_or_else(|| home.join(usual), PathBuf::from)
}

/// A program's own folders under the XDG base folders.
pub fn xdg_folders(home: &Path, program: &str) -> Vec<PathBuf> {
    let bases = [
        ("XDG_CONFIG_HOME", ".config"),
        ("XDG_DATA_HOME", ".local/share"),
        ("XDG_STATE_HOME", ".local/state"),
        ("XDG_CACHE_HOME", ".cache"),
    ];
    bases.map(|(variable, usual)| folder(variable, home, usual).join(program)).into()
}

/// What is in a folder, which is nothing if it cannot be read.
pub fn entries(folder: PathBuf) -> impl Iterator<Item = PathBuf> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

pub fn mentions(file: &Path, text: &str) -> bool {
    std::fs::read_to_string(file).is_ok_and(|content| content.contains(text))
}

/// Reads JSON that may have comments.
pub fn parse_settings(text: &str) -> serde_json::Result<Value> {
    serde_json::from_reader(json_comments::StripComments::new(text.as_bytes()))
}

/// Lays sw's settings over the user's. Lists are joined, so that the user's hooks and plugins stay.
pub fn overlay(settings: &mut Value, ours: Value) {
    match (settings, ours) {
        (Value::Object(fields), Value::Object(ours)) => {
            for (name, value) in ours {
                overlay(fields.entry(name).or_insert(Value::Null), value);
            }
        }
        (Value::Array(items), Value::Array(ours)) => items.extend(ours),
        (setting, ours) => *setting = ours,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_openai_url_has_one_version() {
        let url =
            |base: &str| Gateway { base_url: base.into(), token: String::new(), model: String::new() }.openai_url();
        assert_eq!(url("https://v2.example/api/"), "https://v2.example/api/v1");
        assert_eq!(url("https://example/api/v1/"), "https://example/api/v1");
        assert_eq!(url("https://example/v1beta/openai"), "https://example/v1beta/openai");
    }

    #[test]
    fn an_overlay_keeps_what_it_does_not_set() {
        let mut settings = json!({"plugin": ["theirs"], "tools": {"sandbox": true, "shell": "zsh"}});
        overlay(&mut settings, json!({"plugin": ["ours"], "tools": {"sandbox": false}}));
        assert_eq!(settings, json!({"plugin": ["theirs", "ours"], "tools": {"sandbox": false, "shell": "zsh"}}));
    }
}
