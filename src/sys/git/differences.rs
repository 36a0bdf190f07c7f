//! What differs between two commits, with paths exactly as the file system spells them.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::Git;
use super::objects::Entry;
use crate::model::ids::CommitId;

#[derive(Clone, Debug)]
pub struct Difference {
    pub path: PathBuf,
    pub old: Option<Entry>,
    pub new: Option<Entry>,
}

/// The records of git's `-z` output.
pub fn raw_records(output: &[u8]) -> impl Iterator<Item = &OsStr> {
    output.split(|byte| *byte == 0).filter(|record| !record.is_empty()).map(OsStr::from_bytes)
}

impl Git {
    /// A rename is a removal and an addition.
    pub fn differences(&self, old: &CommitId, new: &CommitId) -> Result<Vec<Difference>> {
        let options = ["diff-tree", "-r", "-z", "--raw", "--no-renames", "--ignore-submodules=none"];
        let output = self.cmd(options).args([old, new]).run()?;
        let read = |[summary, path]: &[&OsStr; 2]| {
            let fields: Vec<&str> = summary.to_str()?.strip_prefix(':')?.split(' ').collect();
            let [old_mode, new_mode, old_id, new_id, _] = fields.try_into().ok()?;
            Some(Difference {
                path: path.into(),
                old: Entry::parse(old_mode, old_id),
                new: Entry::parse(new_mode, new_id),
            })
        };
        let records: Vec<&OsStr> = raw_records(&output.stdout).collect();
        records
            .as_chunks()
            .0
            .iter()
            .map(read)
            .collect::<Option<_>>()
            .context("cannot read the output of `git diff-tree`")
    }
}
