//! Checks a resolution against the two sides that it is made from.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;

use super::structural;
use crate::model::ids::{CommitId, TreeId};
use crate::model::landing::Conflict;
use crate::sys::git::{Entry, Git, Objects};
use crate::worktree::{Worktree, saved};

const KEEP_BOTH: &str = "keep both, or if that is right, name the file in your summary and say why";

pub struct Resolved<'a> {
    git: Git,
    objects: Objects,
    conflict: &'a Conflict,
    /// The worktree as it is, committed or not.
    result: TreeId,
    /// The work, and the target.
    sides: [CommitId; 2],
}

/// One file's content in the result and on both sides. It is empty where there is no such file.
struct Versions {
    result: Vec<u8>,
    sides: [Vec<u8>; 2],
}

impl<'a> Resolved<'a> {
    /// The resolution in a worktree, or else what shows that it is unfinished.
    pub fn in_worktree(
        worktree: &Worktree,
        tip: &CommitId,
        conflict: &'a Conflict,
    ) -> Result<Result<Self, Vec<String>>> {
        let git = worktree.git();
        let mut faults = undecided(&git)?;
        if !faults.is_empty() {
            return Ok(Err(faults));
        }
        let mut objects = Objects::open(&git)?;
        let result = objects.tree_of(&saved::snapshot(worktree, None, "a resolution")?)?;
        let mut resolved = Self { git, objects, conflict, result, sides: [tip.clone(), conflict.other.clone()] };
        for path in conflict.paths() {
            faults.extend(resolved.versions(path)?.has_marker().then(|| format!("{path} still has conflict markers")));
        }
        Ok(if faults.is_empty() { Ok(resolved) } else { Err(faults) })
    }

    /// What a model has thrown away. It may drop a side of a file only if its summary names that file.
    pub fn losses(&mut self, summary: &str) -> Result<Vec<String>> {
        let parents = [Some(self.git.head()?), self.git.resolve("MERGE_HEAD")?];
        for side in &self.sides {
            if !parents.iter().flatten().any(|parent| self.git.is_ancestor(side, parent).unwrap_or(false)) {
                let [tip, other] = &self.sides;
                return Ok(vec![format!(
                    "the merge was abandoned: start it again with `git reset --hard {tip} && git merge {other}`"
                )]);
            }
        }
        let mut faults = Vec::new();
        for path in self.paths()? {
            let ((result, sides), versions) = (self.entries(&path)?, self.versions(&path)?);
            let parses = |text: &Vec<u8>| structural::parses(&path, text);
            let is_disputed = self.conflict.paths().contains(&path.as_str());
            let is_whole = result.is_some() && sides.iter().all(Option::is_some);
            if versions.has_marker() {
                faults.push(format!("{path} has conflict markers"));
            } else if is_whole
                && parses(&versions.result) == Some(false)
                && versions.sides.iter().all(|side| parses(side) == Some(true))
            {
                faults.push(format!("{path} no longer parses"));
            } else if is_whole && is_disputed && versions.has_lost_common_text() {
                faults.push(format!(
                    "{path} has lost most of the lines that both sides have: a file takes its content, never a reply"
                ));
            } else if is_disputed && self.has_reply_for_conflict(&path, &versions)? {
                faults.push(format!(
                    "{path} has other words in place of what both sides wrote: a file takes its content, never a reply"
                ));
            } else if sides[0] == sides[1] || summary.contains(&path) {
                continue;
            } else if sides.contains(&result)
                || (is_whole && is_disputed && self.takes_one_side_of_each_hunk(&path, &versions)?)
            {
                faults.push(format!("{path} keeps one side and drops the other: {KEEP_BOTH}"));
            } else if is_disputed
                && versions.only_drops_lines(&self.as_set_out(&path)?, &self.at_base(&path)?.unwrap_or_default())
            {
                faults.push(format!("{path} drops lines that a side wrote, with nothing in their place: {KEEP_BOTH}"));
            }
        }
        Ok(faults)
    }

    /// The disputed files, and any others that are not as the tiers before had merged them.
    fn paths(&self) -> Result<BTreeSet<String>> {
        let changed = self.git.changed_paths(&self.conflict.tree, &self.result)?;
        Ok(self.conflict.paths().into_iter().map(str::to_owned).chain(changed).collect())
    }

    fn entry(&mut self, commit: &CommitId, path: &str) -> Result<Option<Entry>> {
        let tree = self.objects.tree_of(commit)?;
        self.objects.entry(&tree, path)
    }

    fn entries(&mut self, path: &str) -> Result<(Option<Entry>, [Option<Entry>; 2])> {
        let [tip, other] = self.sides.clone();
        Ok((self.objects.entry(&self.result, path)?, [self.entry(&tip, path)?, self.entry(&other, path)?]))
    }

    fn content(&mut self, entry: Option<Entry>) -> Result<Vec<u8>> {
        entry.filter(|entry| entry.mode.is_file()).map_or(Ok(Vec::new()), |entry| self.objects.blob(entry.id))
    }

    fn versions(&mut self, path: &str) -> Result<Versions> {
        let (result, [tip, other]) = self.entries(path)?;
        Ok(Versions { result: self.content(result)?, sides: [self.content(tip)?, self.content(other)?] })
    }

    /// The file as the resolver was given it, markers and all.
    fn as_set_out(&mut self, path: &str) -> Result<Vec<u8>> {
        let entry = self.objects.entry(&self.conflict.tree, path)?;
        self.content(entry)
    }

    /// `None` if the sides have no history in common.
    fn at_base(&mut self, path: &str) -> Result<Option<Vec<u8>>> {
        let Some(base) = self.git.merge_base(&self.sides[0], &self.sides[1])? else { return Ok(None) };
        let entry = self.entry(&base, path)?;
        self.content(entry).map(Some)
    }

    fn has_reply_for_conflict(&mut self, path: &str, versions: &Versions) -> Result<bool> {
        Ok(!structural::is_lock_file(path) && versions.has_other_words_than(&self.as_set_out(path)?))
    }

    fn takes_one_side_of_each_hunk(&mut self, path: &str, versions: &Versions) -> Result<bool> {
        let Some(base) = self.at_base(path)? else { return Ok(false) };
        let texts = [versions.sides[0].as_slice(), &base, &versions.sides[1]];
        let merged = |options: &[&str]| self.git.merge_texts(texts, options);
        for side in ["--ours", "--theirs"] {
            // Lines that merge by themselves leave no side to choose.
            if merged(&[side])?.stdout == versions.result && !merged(&[])?.succeeded() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// Where git cannot write markers it leaves one side in place, so such a path must be edited, deleted or added.
fn undecided(git: &Git) -> Result<Vec<String>> {
    let mut faults = Vec::new();
    for record in git.cmd(["ls-files", "-z", "--unmerged"]).records()? {
        let Some((stage, path)) = record.split_once('\t') else { continue };
        let Ok(found) = git.dir().join(path).symlink_metadata() else { continue };
        if !found.is_file() || stage.contains(&git.cmd(["hash-object", "--", path]).text()?) {
            faults.push(format!("{path} is still unmerged: edit it, or `git add` or `git rm` it"));
        }
    }
    faults.dedup();
    Ok(faults)
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii_end)
}

fn distinct_lines(text: &[u8]) -> HashSet<&[u8]> {
    lines(text).map(<[u8]>::trim_ascii).filter(|line| !line.is_empty()).collect()
}

/// Numbers and hashes do not count, since a good resolution may well have new ones.
fn words<'a>(lines: impl Iterator<Item = &'a [u8]>) -> HashSet<Vec<u8>> {
    let runs = lines.flat_map(|line| line.split(|byte| !byte.is_ascii_alphanumeric()));
    runs.filter(|run| !run.is_empty() && run.iter().all(u8::is_ascii_alphabetic))
        .map(<[u8]>::to_ascii_lowercase)
        .collect()
}

impl Versions {
    /// Whether lines of each side have gone from the file as it was `set_out`, for text that has little to do with them.
    fn has_other_words_than(&self, set_out: &[u8]) -> bool {
        let [set_out, result, ours, theirs] =
            [set_out, &self.result, &self.sides[0], &self.sides[1]].map(distinct_lines);
        let gone = &set_out - &result;
        let lost = [&(&ours - &theirs) & &gone, &(&theirs - &ours) & &gone];
        let each_has_lost = lost.iter().zip([&ours, &theirs]).all(|(lost, side)| side.is_empty() || !lost.is_empty());
        let (old, added) = (words(lost.iter().flatten().copied()), &result - &set_out);
        let is_blend = |line: &&[u8]| {
            let own = words(std::iter::once(*line));
            !own.is_empty() && own.intersection(&old).count() * 3 >= own.len()
        };
        each_has_lost && words(added.iter().copied()).difference(&old).count() >= 2 && !added.iter().any(is_blend)
    }

    /// Whether a line that is new since `base` has gone from the file as it was `set_out`, and no new line has come.
    fn only_drops_lines(&self, set_out: &[u8], base: &[u8]) -> bool {
        let [set_out, base, result, ours, theirs] =
            [set_out, base, &self.result, &self.sides[0], &self.sides[1]].map(distinct_lines);
        let written = &(&ours | &theirs) - &base;
        result.is_subset(&(&set_out | &base)) && !(&written & &set_out).is_subset(&result)
    }

    /// A line that only looks like a marker, such as a heading's underline, is on one of the sides too.
    fn has_marker(&self) -> bool {
        b"<|=>".iter().any(|sign| {
            let is_marker = |line: &&[u8]| {
                let run = line.iter().take_while(|byte| *byte == sign).count();
                if *sign == b'=' {
                    run == 7 && line.len() == 7
                } else {
                    run >= 7 && line.get(run).is_none_or(|next| *next == b' ')
                }
            };
            let count = |text: &Vec<u8>| lines(text).filter(is_marker).count();
            count(&self.result) > self.sides.iter().map(count).sum()
        })
    }

    fn has_lost_common_text(&self) -> bool {
        const ENOUGH_TO_TELL: usize = 3;
        let [result, ours, theirs] = [&self.result, &self.sides[0], &self.sides[1]].map(|text| distinct_lines(text));
        let common = &ours & &theirs;
        common.len() >= ENOUGH_TO_TELL && common.intersection(&result).count() * 2 < common.len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn versions(result: &str, ours: &str, theirs: &str) -> Versions {
        Versions { result: result.into(), sides: [ours.into(), theirs.into()] }
    }

    #[test]
    fn any_one_marker_is_found_whatever_its_line_ending_or_size() {
        for marker in ["<<<<<<< HEAD\n", "=======\r\n", ">>>>>>>>>> main\n", "||||||| base\n", ">>>>>>>"] {
            assert!(versions(&format!("a\nb\n{marker}"), "a\n", "b\n").has_marker(), "{marker}");
        }
    }

    #[test]
    fn an_underline_that_a_side_has_is_no_marker() {
        assert!(!versions("Install\n=======\nb\n", "Install\n=======\n", "b\n").has_marker());
        assert!(versions("Install\n=======\n=======\nb\n", "Install\n=======\n", "b\n").has_marker());
    }

    #[test]
    fn a_reply_in_place_of_the_conflicting_lines_is_told_from_a_blend_of_them() {
        let is_reply = |result: &str, ours: &str, theirs: &str| {
            let set_out = format!("<<<<<<< a\n{ours}\n=======\n{theirs}\n>>>>>>> b\n");
            versions(result, ours, theirs).has_other_words_than(set_out.as_bytes())
        };
        assert!(is_reply("Which one?", "2", "3"));
        assert!(is_reply("I cannot tell which port you want.", "port=2", "port=3"));
        assert!(is_reply("Should this file go?", "kept and edited", ""));
        assert!(!is_reply("# Neither of those is free any more.\nport=4", "port=2", "port=3"));
        assert!(!is_reply("1.4.0", "1.2.1", "1.3.0"));
        assert!(!is_reply("It is fast and it is also quite small.", "It is fast.", "It is small."));
        assert!(!is_reply("# The order of these does not matter.\na()\nb()", "a()", "b()"));
    }

    #[test]
    fn dropping_what_a_side_wrote_is_told_from_keeping_both_deletions() {
        let drops = |result: &str, base: &str, ours: &str, theirs: &str| {
            let set_out = format!("<<<<<<< a\n{ours}\n=======\n{theirs}\n>>>>>>> b\n");
            versions(result, ours, theirs).only_drops_lines(set_out.as_bytes(), base.as_bytes())
        };
        assert!(drops("", "old", "ours", "theirs"));
        assert!(drops("ours 1\ntheirs 2", "old", "ours 1\nours 2", "theirs 1\ntheirs 2"));
        assert!(!drops("ours\n  theirs", "old", "ours", "theirs"));
        assert!(!drops("a blend", "old", "ours", "theirs"));
        assert!(!drops("", "first\nsecond", "first", "second"));
    }

    #[test]
    fn a_reply_in_place_of_a_file_is_told_from_a_resolution_in_prose() {
        let (ours, theirs) = ("# Title\nours\nmiddle\nend\n", "# Title\ntheirs\nmiddle\nend\n");
        assert!(versions("Which of the two do you want?\n", ours, theirs).has_lost_common_text());
        assert!(!versions("# Title\nThis has both.\nmiddle\nend\n", ours, theirs).has_lost_common_text());
    }
}
