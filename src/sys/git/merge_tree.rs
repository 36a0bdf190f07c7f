//! Git's own merges, made without a worktree.

use std::collections::BTreeMap;

use anyhow::Result;

use super::Git;
use super::objects::Entry;
use crate::model::ids::{CommitId, TreeId};
use crate::sys::process::{Exit, Output};

#[derive(Debug)]
pub struct Merge {
    /// A conflicted file is in it with markers, or as one side has it.
    pub tree: TreeId,
    /// A merge can fail with no conflicted path, as when a folder was split.
    pub is_clean: bool,
    /// Each conflicted path's entries in the base, ours and theirs.
    pub stages: BTreeMap<String, [Option<Entry>; 3]>,
    remarks: Vec<Remark>,
}

#[derive(Debug)]
struct Remark {
    paths: Vec<String>,
    /// One of git's stable names, such as `CONFLICT (modify/delete)`.
    kind: String,
}

impl Merge {
    /// Each conflicted path, with its kinds of conflict, such as `contents` or `modify/delete`.
    pub fn conflicts(&self) -> BTreeMap<&str, Vec<&str>> {
        let mut kinds: BTreeMap<&str, Vec<&str>> = self.stages.keys().map(|path| (path.as_str(), Vec::new())).collect();
        for Remark { paths, kind } in &self.remarks {
            let Some(kind) = kind.strip_prefix("CONFLICT") else { continue };
            let is_staged = |path: &String| self.stages.contains_key(path);
            // The other paths of a remark are where things used to be, unless they are all that it has.
            let has_staged = paths.iter().any(is_staged);
            for path in paths.iter().filter(|path| is_staged(path) || !has_staged) {
                kinds.entry(path).or_default().push(kind.trim_matches([' ', '(', ')']));
            }
        }
        kinds
    }

    /// The files that both sides changed, and whose contents merged with no conflict.
    pub fn merged_by_line(&self) -> Vec<&str> {
        let conflicts = self.conflicts();
        let merged = self.remarks.iter().filter(|remark| remark.kind == "Auto-merging");
        merged
            .flat_map(|remark| &remark.paths)
            .map(String::as_str)
            .filter(|path| !conflicts.contains_key(path))
            .collect()
    }
}

impl Git {
    /// The attributes, and so the merge drivers, are those of the folder that git runs in.
    pub fn merge_tree(&self, ours: &CommitId, theirs: &CommitId) -> Result<Merge> {
        let output = self.cmd(["merge-tree", "--write-tree", "-z", "--messages"]).args([ours, theirs]).output()?;
        let text = String::from_utf8_lossy(&output.stdout);
        let merge =
            matches!(output.exit, Exit::Code(0 | 1)).then(|| parse(&text, ours.as_str().len(), output.succeeded()));
        merge.flatten().ok_or_else(|| output.into_error())
    }

    /// The tree of a clean merge, or `None` if there is a conflict.
    pub fn merged_tree(&self, ours: &CommitId, theirs: &CommitId) -> Result<Option<TreeId>> {
        self.merge_tree(ours, theirs).map(|merge| merge.is_clean.then_some(merge.tree))
    }

    /// Merges ours, the base and theirs by line. The result, markers and all, is on stdout; success means clean.
    pub fn merge_texts(&self, texts: [&[u8]; 3], options: &[&str]) -> Result<Output> {
        let folder = tempfile::tempdir()?;
        let files = ["ours", "base", "theirs"].map(|name| folder.path().join(name));
        files.iter().zip(texts).try_for_each(|(file, text)| std::fs::write(file, text))?;
        self.cmd(["merge-file", "-p"]).args(options).args(&files).output()
    }
}

fn parse(text: &str, id_length: usize, is_clean: bool) -> Option<Merge> {
    let mut records = text.split('\0');
    // What a merge driver prints comes before the id.
    let first = records.next()?;
    let tree = first.get(first.len().checked_sub(id_length)?..)?;
    if !tree.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return None;
    }
    let mut stages: BTreeMap<String, [Option<Entry>; 3]> = BTreeMap::new();
    for record in records.by_ref().take_while(|record| !record.is_empty()) {
        let (fields, path) = record.split_once('\t')?;
        let [mode, id, stage] = fields.split(' ').collect::<Vec<_>>().try_into().ok()?;
        let place = stage.parse::<usize>().ok()?.checked_sub(1)?;
        *stages.entry(path.to_owned()).or_default().get_mut(place)? = Entry::parse(mode, id);
    }
    let mut remarks = Vec::new();
    // Advice on submodules follows the last remark as plain text.
    while let Some(count) = records.next().and_then(|count| count.parse().ok()) {
        let paths = records.by_ref().take(count).map(str::to_owned).collect();
        remarks.push(Remark { paths, kind: records.next()?.to_owned() });
        let _prose = records.next();
    }
    Some(Merge { tree: TreeId::new(tree), is_clean, stages, remarks })
}
