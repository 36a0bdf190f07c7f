//! Aider. It has no tools: it edits what the model's reply tells it to, and sw commits that.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::api_errors::api_error;
use super::command::PlainText;
use super::{Adapter, Ending, Features, Gateway, Invocation, Launch, Reader, Signal};
use crate::model::text::tail;
use crate::model::usage::Usage;
use crate::sys::environment::Changes;
use crate::sys::git::Git;
use crate::sys::process::Exit;

const FLAGS: &str = "--yes-always --no-pretty --no-stream --no-fancy-input --no-check-update --no-show-release-notes \
    --no-show-model-warnings --no-analytics --no-gitignore --no-auto-commits --no-dirty-commits --no-detect-urls \
    --no-suggest-shell-commands --restore-chat-history --map-tokens 0";
const LISTED_FILES: usize = 2000;

pub struct Aider;

impl Adapter for Aider {
    fn program(&self) -> Option<&'static str> {
        Some("aider")
    }

    fn features(&self) -> Features {
        Features { claims_by_exit: true, ..Features::WITHOUT_INSTRUCTIONS }
    }

    fn launch(&self, launch: &Launch) -> Result<Invocation> {
        // Aider's map of the repository would leave a cache in the worktree, so the model gets a list to ask from.
        let mut files = Git::at(launch.worktree).cmd(["ls-files", "-z"]).records()?;
        files.truncate(LISTED_FILES);
        let listing =
            format!("Files in this repository. Name the ones that you need to see.\n\n{}\n", files.join("\n"));
        let session = launch.session_or_new();
        let model = launch.gateway.map(|gateway| format!("openai/{}", gateway.model));
        let transcript =
            Transcript { session: Some(session.clone()), model: launch.model_to_bill(), ..Transcript::default() };
        Ok(Invocation::new(transcript)
            .flags(FLAGS)
            .flags(if launch.writes { "" } else { "--chat-mode ask" })
            .optional("--model", model.as_deref().or(launch.model))
            .optional("--weak-model", model)
            .optional("--set-env", launch.gateway.map(|gateway| format!("OPENAI_BASE_URL={}", gateway.openai_url())))
            .option("--chat-history-file", launch.dir.join(format!("{session}.md")))
            .option("--input-history-file", launch.dir.join("inputs"))
            .option("--read", launch.file("repository-files.txt", listing)?)
            .option("--message-file", launch.file("prompt.md", launch.prompt)?)
            // Aider offers to open each URL in an error message, and the answer is always yes.
            .env("BROWSER", "true"))
    }

    fn use_gateway(&self, gateway: &Gateway, environment: &mut Changes) -> Result<()> {
        // These stand for options, which outrank the user's `.aider.conf.yml` and a key in an `.env` file.
        environment.set("AIDER_OPENAI_API_BASE", gateway.openai_url()).set("AIDER_OPENAI_API_KEY", &gateway.token);
        Ok(())
    }

    fn state_paths(&self, home: &Path) -> Vec<PathBuf> {
        vec![home.join(".aider")]
    }
}

#[derive(Default)]
struct Transcript {
    session: Option<String>,
    model: String,
    text: PlainText,
    /// An API error that no answer has followed. Aider exits with 0 all the same.
    error: Option<String>,
    has_answer: bool,
}

impl Reader for Transcript {
    fn line(&mut self, line: &str) -> Vec<Signal> {
        if line.starts_with("litellm.") {
            self.error = Some(line.to_owned());
            return vec![Signal::Warning(line.to_owned())];
        }
        let Some(usage) = usage_in(line) else { return self.text.line(line) };
        (self.error, self.has_answer) = (None, true);
        let spent = Signal::Spent { model: self.model.clone(), usage };
        self.session.take().map(Signal::Session).into_iter().chain([spent]).collect()
    }

    fn finish(&mut self, exit: Exit, stderr: &str) -> Ending {
        match (self.error.take(), self.text.finish(exit, stderr)) {
            (Some(error), _) => api_error(None, &error),
            (None, Ending::Clean { reply }) if !self.has_answer => Ending::unexplained(exit, &tail(&reply, 1000)),
            (None, ending) => ending,
        }
    }
}

/// Reads `Tokens: 2.9k sent, 4 received. Cost: $0.01 message, $0.03 session.`, which may be on two lines.
fn usage_in(line: &str) -> Option<Usage> {
    if !line.starts_with("Tokens: ") && !line.starts_with("Cost: $") {
        return None;
    }
    let before = |label: &str| line.split_once(label)?.0.split_whitespace().next_back();
    let tokens = |label: &str| {
        let figure = before(label)?;
        let (digits, scale) = figure.strip_suffix('k').map_or((figure, 1.0), |thousands| (thousands, 1000.0));
        Some(u64::from((digits.parse::<f64>().ok()? * scale).round() as u32))
    };
    let usage = Usage {
        input_tokens: tokens(" sent").unwrap_or(0),
        cached_tokens: 0,
        output_tokens: tokens(" received").unwrap_or(0),
        usd: before(" message").and_then(|usd| usd.strip_prefix('$')?.parse().ok()).filter(|usd: &f64| usd.is_normal()),
    };
    (usage != Usage::default()).then_some(usage)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn usage_is_read_from_the_rounded_report() {
        let usage = usage_in("Tokens: 2.9k sent, 4 received. Cost: $0.0073 message, $0.03 session.");
        assert_eq!(usage, Some(Usage { input_tokens: 2900, cached_tokens: 0, output_tokens: 4, usd: Some(0.0073) }));
        assert_eq!(usage_in("Tokens: 12k sent, 40 received.").map(|usage| usage.usd), Some(None));
        assert_eq!(usage_in("Tokens: are split at spaces"), None);
    }
}
