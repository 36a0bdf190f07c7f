//! A scratch folder in which git merges under the target's `.gitattributes`, whatever the user has checked out.

use std::collections::HashSet;

use anyhow::Result;
use tempfile::TempDir;

use crate::model::ids::CommitId;
use crate::sys::environment::Changes;
use crate::sys::git::Git;

pub struct Scratch {
    pub git: Git,
    _folder: TempDir,
}

impl Scratch {
    /// `repository` runs in the git dir.
    pub fn new(repository: &Git, target: &CommitId) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let files = folder.path().join("files");
        std::fs::create_dir(&files)?;
        let mut place = Changes::default();
        place
            .set("GIT_DIR", repository.dir())
            .set("GIT_WORK_TREE", &files)
            .set("GIT_INDEX_FILE", folder.path().join("index"));
        let git = repository.moved_to(&files).with(&place);
        let plainly = || git.cmd(["-c", "core.splitIndex=false", "-c", "core.fsmonitor=false"]);
        plainly().args(["read-tree", "--no-recurse-submodules", target.as_str()]).run()?;
        let attribute_files = plainly().args(["ls-files", "-z", "--", ":(glob)**/.gitattributes"]).records()?;
        if !attribute_files.is_empty() {
            plainly().args(["checkout-index", "--"]).args(&attribute_files).run()?;
        }
        let names_driver = |path: &String| {
            let attributes = std::fs::read(files.join(path)).unwrap_or_default();
            let is_driver = |name: &str| !["text", "binary", "union"].contains(&name);
            String::from_utf8_lossy(&attributes)
                .split_whitespace()
                .filter_map(|word| word.strip_prefix("merge="))
                .any(is_driver)
        };
        if attribute_files.iter().any(names_driver) {
            // A merge driver may be a script of the project's.
            plainly().args(["checkout-index", "--all", "--force"]).run()?;
        }
        Ok(Self { git, _folder: folder })
    }
}

/// Those of the paths that the project does not merge as plain text: they have a merge driver, or a filter as LFS does.
pub fn specially_merged(git: &Git, paths: &[&str]) -> Result<HashSet<String>> {
    if paths.is_empty() {
        return Ok(HashSet::new());
    }
    let records = git.cmd(["check-attr", "-z", "--stdin", "merge", "filter"]).input(paths.join("\0")).records()?;
    let is_special = |[_, attribute, value]: &&[String; 3]| {
        !matches!(
            (attribute.as_str(), value.as_str()),
            (_, "unspecified") | ("merge", "set" | "text") | ("filter", "unset")
        )
    };
    Ok(records.as_chunks().0.iter().filter(is_special).map(|[path, ..]| path.clone()).collect())
}
