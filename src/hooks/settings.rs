//! sw's entries in one of Claude Code's settings files.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;
use serde_json::{Value, json};

use super::splice::Document;
use crate::model::failure::failure;
use crate::sys::files;

/// `Stop` is left out: mail must not keep the user's agent going when it has finished.
pub const EVENTS: [&str; 3] = ["SessionStart", "UserPromptSubmit", "PostToolBatch"];
const ARGUMENTS: &str = " hooks run";
/// Starts a shell comment that names what was there, empty, before sw filled it. Uninstalling leaves that in place.
const WAS_EMPTY: &str = " # was empty: ";
const SIZE_LIMIT: u64 = 8 << 20;
const BOM: &str = "\u{feff}";

/// What holds a hook, from the inside out.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
enum Holder {
    Event,
    Hooks,
    Settings,
    File,
    Folder,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum State {
    Absent,
    Installed,
    /// Some are missing, or run another copy of sw.
    Outdated,
}

pub struct Settings {
    pub path: PathBuf,
    /// As it is on disk.
    original: Option<String>,
    document: Document,
}

/// One of sw's hooks.
struct Entry {
    group: usize,
    index: usize,
    command: String,
    was_empty: Option<Holder>,
}

pub fn command_for(program: &Path) -> Result<String> {
    Ok(shlex::try_quote(program.to_str().context("the path of sw is not UTF-8")?)?.into_owned() + ARGUMENTS)
}

fn annotated(command: &str, was_empty: Option<Holder>) -> String {
    was_empty.map_or_else(|| command.to_owned(), |holder| format!("{command}{WAS_EMPTY}{holder}"))
}

fn is_empty(value: &Value) -> bool {
    *value == json!([]) || *value == json!({})
}

impl Settings {
    pub fn load(path: PathBuf) -> Result<Self> {
        let shown = path.display().to_string();
        let refusal = |why: String| failure(format!("{shown} {why}"), "it was left as it is; mend it and try again");
        if path.metadata().is_ok_and(|file| file.len() > SIZE_LIMIT) {
            return Err(refusal("is over the limit of 8 MiB".to_owned()));
        }
        let read = || std::fs::read_to_string(&path).with_context(|| format!("cannot read {shown}"));
        let original = path.symlink_metadata().is_ok().then(read).transpose()?;
        let text = original.as_deref().map(|text| text.trim_start_matches(BOM)).filter(|text| !text.trim().is_empty());
        let settings = Self { document: Document(text.unwrap_or("{}\n").to_owned()), path, original };

        let value = settings.value().map_err(|error| refusal(format!("is not valid JSON: {error}")))?;
        let is_list = |event: &&str| value["hooks"].get(event).is_none_or(Value::is_array);
        if !value.is_object() || !value.get("hooks").is_none_or(Value::is_object) || !EVENTS.iter().all(is_list) {
            return Err(refusal("is not shaped like settings, where `hooks` is an object of lists".to_owned()));
        }
        Ok(settings)
    }

    pub fn state(&self, command: &str) -> Result<State> {
        let entries = EVENTS.iter().filter_map(|event| self.entry(event).transpose()).collect::<Result<Vec<_>>>()?;
        let current = entries.iter().filter(|entry| entry.command == command).count();
        Ok(match entries.len() {
            0 => State::Absent,
            _ if current == EVENTS.len() => State::Installed,
            _ => State::Outdated,
        })
    }

    pub fn disables_hooks(&self) -> bool {
        self.value().is_ok_and(|value| value["disableAllHooks"] == true)
    }

    /// Says whether the file changed.
    pub fn install(mut self, command: &str) -> Result<bool> {
        if self.state(command)? == State::Installed {
            return Ok(false);
        }
        let before = self.value()?;
        for event in EVENTS {
            let list = format!("/hooks/{event}");
            if let Some(Entry { group, index, was_empty, .. }) = self.entry(event)? {
                self.document
                    .replace(&format!("{list}/{group}/hooks/{index}/command"), &annotated(command, was_empty))?;
                continue;
            }
            if self.value()?.get("hooks").is_none() {
                self.document.append("", Some("hooks"), &json!({}))?;
            }
            if before.pointer(&list).is_none() {
                self.document.append("/hooks", Some(event), &json!([]))?;
            }
            let command = annotated(command, self.empty_holder(&before, event));
            let group = json!({ "hooks": [{ "type": "command", "command": command, "timeout": 30 }] });
            self.document.append(&list, None, &group)?;
        }
        self.write(&self.document.0).map(|()| true)
    }

    /// Says whether the file changed.
    pub fn uninstall(mut self) -> Result<bool> {
        let mut found_empty = Vec::new();
        for event in EVENTS {
            let list = format!("/hooks/{event}");
            while let Some(Entry { group, index, was_empty, .. }) = self.entry(event)? {
                found_empty.push(was_empty);
                let group = format!("{list}/{group}");
                self.document.remove(&format!("{group}/hooks/{index}"))?;
                if self.is_empty_at(&format!("{group}/hooks"))? {
                    self.document.remove(&group)?;
                }
                if self.is_empty_at(&list)? && was_empty != Some(Holder::Event) {
                    self.document.remove(&list)?;
                }
            }
        }
        if found_empty.is_empty() {
            return Ok(false);
        }
        let kept = found_empty.into_iter().flatten().min();
        if self.is_empty_at("/hooks")? && kept != Some(Holder::Hooks) {
            self.document.remove("/hooks")?;
        }
        if !self.is_empty_at("")? || kept == Some(Holder::Settings) {
            self.write(&self.document.0)?;
        } else if kept == Some(Holder::File) || self.path.is_symlink() {
            self.write("")?;
        } else {
            files::remove(&self.path)?;
            // This fails, as it should, for a folder that holds anything else.
            let _ = self.path.parent().filter(|_| kept.is_none()).map(std::fs::remove_dir);
        }
        Ok(true)
    }

    fn value(&self) -> Result<Value> {
        Ok(serde_json::from_str(&self.document.0)?)
    }

    fn is_empty_at(&self, path: &str) -> Result<bool> {
        Ok(self.value()?.pointer(path).is_some_and(is_empty))
    }

    fn empty_holder(&self, before: &Value, event: &str) -> Option<Holder> {
        let is_blank = |text: &str| text.trim_start_matches(BOM).trim().is_empty();
        match &self.original {
            None => self.path.parent().is_some_and(Path::exists).then_some(Holder::Folder),
            Some(text) if is_blank(text) => Some(Holder::File),
            Some(_) => [
                (&before["hooks"][event], Holder::Event),
                (&before["hooks"], Holder::Hooks),
                (before, Holder::Settings),
            ]
            .into_iter()
            .find_map(|(value, holder)| is_empty(value).then_some(holder)),
        }
    }

    fn entry(&self, event: &str) -> Result<Option<Entry>> {
        fn numbered(list: &Value) -> impl Iterator<Item = (usize, &Value)> {
            list.as_array().into_iter().flatten().enumerate()
        }
        let value = self.value()?;
        Ok(numbered(&value["hooks"][event]).find_map(|(group, hooks)| {
            numbered(&hooks["hooks"]).find_map(|(index, hook)| {
                let line = hook["command"].as_str()?;
                let (command, note) = line.rsplit_once(WAS_EMPTY).unwrap_or((line, ""));
                let [program] = <[String; 1]>::try_from(shlex::split(command.strip_suffix(ARGUMENTS)?)?).ok()?;
                let name = Path::new(&program).file_name()?.to_owned();
                // A download may keep a name such as `sw-linux`.
                let is_sw = name == "sw" || std::env::current_exe().is_ok_and(|own| own.ends_with(name));
                is_sw.then(|| Entry { group, index, command: command.to_owned(), was_empty: note.parse().ok() })
            })
        }))
    }

    /// Writes through a link, which is how many people keep their settings in a repository of their own.
    fn write(&self, text: &str) -> Result<()> {
        let path = self.path.canonicalize().unwrap_or_else(|_| self.path.clone());
        path.parent().map_or(Ok(()), files::create_private_dir)?;
        let bom = if self.original.as_ref().is_some_and(|text| text.starts_with(BOM)) { BOM } else { "" };
        files::write_atomically(&path, format!("{bom}{text}"))
    }
}
