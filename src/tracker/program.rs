//! A tracker that is a program, run in the checkout and asked to answer in JSON.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::model::failure::failure;
use crate::sys::latch::Latch;
use crate::sys::process::Cmd;

const TIME_LIMIT: Duration = Duration::from_secs(60);

pub struct Program {
    name: &'static str,
    dir: PathBuf,
    latch: Option<Latch>,
}

impl Program {
    pub fn find(name: &'static str, how_to_install: &str, dir: &Path, latch: Option<&Latch>) -> Result<Self> {
        which::which(name).map_err(|_| failure(format!("`{name}` is not on PATH"), how_to_install))?;
        Ok(Self { name, dir: dir.to_owned(), latch: latch.cloned() })
    }

    /// The part of the answer at a JSON pointer.
    pub fn read<T: DeserializeOwned>(&self, args: &[&str], key: Option<&str>, pointer: &str) -> Result<T> {
        let part = self.call(args, key)?.pointer_mut(pointer).map(Value::take).unwrap_or_default();
        serde_path_to_error::deserialize(part)
            .with_context(|| format!("cannot read the answer of `{} {}`", self.name, args[0]))
    }

    pub fn change(&self, args: &[&str], key: &str) -> Result<()> {
        self.call(args, Some(key)).map(drop)
    }

    /// `key` comes last, and so is never taken for an option.
    fn call(&self, args: &[&str], key: Option<&str>) -> Result<Value> {
        let command = Cmd::new(self.name).args(args).arg("--json").args(key.iter().flat_map(|key| ["--", key]));
        let output = command.dir(&self.dir).timeout(TIME_LIMIT).cancel_on(self.latch.as_ref()).output()?;
        let answer = serde_json::from_slice::<Value>(&output.stdout);
        if let Some(error) = answer.as_ref().ok().and_then(|answer| answer["error"].as_str()) {
            bail!("{}: {error}", self.name);
        }
        if !output.succeeded() {
            return Err(output.into_error());
        }
        answer.with_context(|| format!("`{}` did not answer in JSON", output.label))
    }
}
