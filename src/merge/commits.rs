//! The commits that the queue adds to a target: their messages, and signing as the user has set it.

use anyhow::Result;

use crate::model::failure::failure;
use crate::model::ids::{CommitId, TreeId};
use crate::model::landing::{Request, Tier};
use crate::model::text::{one_line, printable};
use crate::sys::environment::redact;
use crate::sys::git::{Git, Objects};

pub enum Committer {
    /// With the author and the committer.
    Unsigned([String; 2]),
    Signing(Git),
    /// One failure stands for the whole batch, so that each entry does not wait for the signer in turn.
    Broken(String),
}

impl Committer {
    pub fn new(git: &Git) -> Result<Self> {
        if git.signs_commits()? {
            return Ok(Self::Signing(git.clone()));
        }
        let identity = |variable| git.cmd(["var", variable]).text();
        Ok(Self::Unsigned([identity("GIT_AUTHOR_IDENT")?, identity("GIT_COMMITTER_IDENT")?]))
    }

    pub fn commit(
        &mut self,
        objects: &mut Objects,
        tree: &TreeId,
        parents: &[&CommitId],
        message: &str,
    ) -> Result<CommitId> {
        let why = match self {
            Self::Unsigned([author, committer]) => {
                return objects.write_commit(tree, parents, [author, committer], message);
            }
            Self::Broken(why) => why.clone(),
            Self::Signing(git) => match git.signed_commit(tree, parents, message) {
                Ok(commit) => return Ok(commit),
                Err(error) => format!("{error:#}"),
            },
        };
        *self = Self::Broken(why.clone());
        Err(failure(why, "make signing work with no terminal, or turn commit.gpgSign off"))
    }
}

/// `body` holds the paragraphs between the subject and the trailers.
pub fn message(request: &Request, is_merge: bool, tier: Tier, body: &[String]) -> String {
    let title = one_line(&request.title, 100);
    let subject = match (request.undoes, is_merge) {
        (Some(_), _) => format!("Revert \"{title}\""),
        (None, true) => format!("Merge {}: {title}", request.branch),
        (None, false) => title,
    };
    let source =
        request.task.map_or_else(|| format!("Sw-Branch: {}", request.branch), |task| format!("Sw-Task: {task}"));
    let unchecked = if request.skip_gates { "Sw-Gates: skipped\n" } else { "" };
    let body: String = body.iter().flat_map(|paragraph| [paragraph.trim(), "\n\n"]).collect();
    redact(&printable(&format!("{subject}\n\n{body}{source}\nSw-Tier: {tier}\n{unchecked}"))).into_owned()
}
