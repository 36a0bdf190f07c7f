//! Reading arguments that need more than a type.

use std::io::Read;
use std::path::Path;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::model::config::{Cap, Route};
use crate::model::failure::failure;
use crate::model::ids::RuntimeName;
use crate::model::text::with_line_feeds;
use crate::model::time::Span;

/// Nothing that sw reads as an argument may be longer.
const LIMIT: usize = 1 << 20;

fn read_all(source: impl Read, name: &str, limit: usize) -> Result<String> {
    let mut bytes = Vec::new();
    source.take(limit as u64 + 1).read_to_end(&mut bytes).with_context(|| format!("cannot read {name}"))?;
    if bytes.len() > limit {
        return Err(failure(
            format!("{name} is too large: the limit is {} MiB", limit >> 20),
            "keep the text in a file, and give its path",
        ));
    }
    String::from_utf8(bytes).with_context(|| format!("{name} is not UTF-8 text"))
}

/// The argument itself, or stdin if it is `-`.
pub fn text(argument: String) -> Result<String> {
    if argument == "-" { read_all(std::io::stdin(), "the text on stdin", LIMIT) } else { Ok(argument) }
}

/// A text file's content with plain line ends, or stdin's if the path is `-`.
pub fn file(path: &Path) -> Result<String> {
    file_within(path, LIMIT)
}

pub fn file_within(path: &Path, limit: usize) -> Result<String> {
    let name = path.display().to_string();
    let open = || std::fs::File::open(path).with_context(|| format!("cannot read {name}"));
    let content = if name == "-" {
        read_all(std::io::stdin(), "the text on stdin", limit)?
    } else {
        read_all(open()?, &name, limit)?
    };
    Ok(with_line_feeds(content.trim_start_matches('\u{feff}')))
}

/// A number of seconds, or a length of time with its unit.
pub fn timeout(argument: &str) -> Result<Duration, String> {
    match argument.parse::<f64>() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).map_err(|error| error.to_string()),
        Err(_) => argument.parse::<Span>().map(|span| span.0),
    }
}

/// Parses one of an enum's names, which help and errors then list.
pub fn one_of<T>() -> impl TypedValueParser<Value = T>
where
    T: strum::VariantNames + FromStr<Err = strum::ParseError> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(T::VARIANTS).try_map(|name| name.parse::<T>())
}

#[derive(Args)]
pub struct OneTask {
    /// A task's id or its agent's name
    pub task: String,
}

#[derive(Args)]
pub struct Engine {
    /// The agent CLI, in place of the configured one
    #[arg(long)]
    runtime: Option<String>,
    /// The model, in place of the configured one
    #[arg(long)]
    model: Option<String>,
}

impl Engine {
    pub fn route(&self) -> Route {
        Route { runtime: self.runtime.as_ref().map(RuntimeName::new), model: self.model.clone() }
    }
}

/// The value of `--budget`, which is held to the config's rule.
pub fn budget(usd: Option<f64>) -> Result<Option<f64>> {
    Ok(usd.map(Cap::try_from).transpose().map_err(anyhow::Error::msg)?.map(|cap| cap.0))
}
