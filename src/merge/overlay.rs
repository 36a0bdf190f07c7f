//! The merge of two trees that changed different files. It gives what git would, without starting git.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::model::ids::{CommitId, TreeId};
use crate::sys::git::{Entry, Objects, Tree};

/// `None` if both sides touched one path, even alike. Every case in which git looks at contents, attributes or renames
/// is of that kind: a file or a folder is a rename's source only if it has gone from one side.
pub fn overlay(objects: &mut Objects, [base, ours, theirs]: [&CommitId; 3]) -> Result<Option<TreeId>> {
    let trees = [objects.tree_of(base)?, objects.tree_of(ours)?, objects.tree_of(theirs)?];
    merge_folder(objects, trees.each_ref())?.map(|tree| objects.write_tree(&tree)).transpose()
}

fn merge_folder(objects: &mut Objects, [base, ours, theirs]: [&TreeId; 3]) -> Result<Option<Tree>> {
    let (base, mut merged, theirs) = (objects.tree(base)?, objects.tree(ours)?, objects.tree(theirs)?);
    let changed: BTreeSet<_> =
        base.keys().chain(theirs.keys()).filter(|name| base.get(*name) != theirs.get(*name)).collect();
    for name in changed {
        let entries = [base.get(name), merged.get(name), theirs.get(name)];
        let entry = match entries.map(|entry| entry.and_then(Entry::tree)) {
            _ if entries[0] == entries[1] => entries[2].copied(),
            [Some(base), Some(ours), Some(theirs)] => match merge_folder(objects, [&base, &ours, &theirs])? {
                None => return Ok(None),
                Some(folder) if folder.is_empty() => None,
                Some(folder) => Some(Entry::folder(&objects.write_tree(&folder)?)?),
            },
            _ => return Ok(None),
        };
        match entry {
            Some(entry) => merged.insert(name.clone(), entry),
            None => merged.remove(name),
        };
    }
    Ok(Some(merged))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed, TestRunner};

    use super::*;
    use crate::sys::environment::Changes;
    use crate::sys::git::{Git, Mode};

    /// Few names and few contents, so that renames of files and folders, and clashes between the two, are common.
    const PATHS: [&str; 10] = ["a", "a.b", "a/x", "a/y", "a/z/x", "a/z/y", "b", "b/x", "b/y", "c/z/x"];
    type Edits = Vec<(&'static str, Option<u8>)>;
    type Files = BTreeMap<&'static str, u8>;

    fn write(objects: &mut Objects, files: &Files) -> TreeId {
        let mut tree = Tree::new();
        for (path, content) in files {
            let name = path.split('/').next().unwrap();
            let inside: Files = files
                .iter()
                .filter_map(|(path, content)| Some((path.strip_prefix(name)?.strip_prefix('/')?, *content)))
                .collect();
            let entry = if inside.is_empty() {
                Entry { mode: Mode::File, id: objects.write_blob(format!("{content}\n").repeat(9).as_bytes()).unwrap() }
            } else {
                Entry::folder(&write(objects, &inside)).unwrap()
            };
            tree.insert(name.into(), entry);
        }
        objects.write_tree(&tree).unwrap()
    }

    #[test]
    fn whatever_it_merges_git_merges_to_the_same_tree() {
        let folder = tempfile::tempdir().unwrap();
        let git = Git::at(folder.path()).with(Changes::default().set("GIT_CONFIG_GLOBAL", "/dev/null"));
        git.cmd(["init", "--quiet"]).run().unwrap();
        let (objects, merged) = (std::cell::RefCell::new(Objects::open(&git).unwrap()), std::cell::Cell::new(0));
        let path = || proptest::sample::select(&PATHS[..]);
        let edits = || proptest::collection::vec((path(), proptest::option::of(0..4_u8)), 1..4);
        let config = Config { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
        let cases = (proptest::collection::btree_map(path(), 0..4_u8, 2..8), edits(), edits());
        let check = |(base, ours, theirs): (Files, Edits, Edits)| {
            let objects = &mut *objects.borrow_mut();
            let [base, ours, theirs] = [Vec::new(), ours, theirs].map(|edits| {
                let mut files = base.clone();
                for (path, content) in edits {
                    files.remove(path);
                    files.extend(content.map(|content| (path, content)));
                }
                write(objects, &files)
            });
            let root = objects.scratch_commit(&base, &[]).unwrap();
            let [ours, theirs] = [ours, theirs].map(|tree| objects.scratch_commit(&tree, &[&root]).unwrap());
            let Some(tree) = overlay(objects, [&root, &ours, &theirs]).unwrap() else { return Ok(()) };
            let gits = git.merge_tree(&ours, &theirs).unwrap();
            prop_assert_eq!((gits.is_clean, gits.tree), (true, tree));
            merged.set(merged.get() + 1);
            Ok(())
        };
        TestRunner::new(config).run(&cases, check).unwrap();
        assert!(merged.get() > 50, "only {} cases were merged", merged.get());
    }
}
