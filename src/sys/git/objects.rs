//! Reads and writes git's objects through long-lived processes. Starting one for each would cost twenty times as much.

use std::collections::{BTreeMap, HashMap, hash_map};
use std::fmt;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

use super::Git;
use super::session::Session;
use crate::model::ids::{CommitId, TreeId};

/// A SHA-1 or SHA-256 id, in the form that trees hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ObjectId {
    bytes: [u8; 32],
    length: usize,
}

impl ObjectId {
    fn from_bytes(raw: &[u8]) -> Option<Self> {
        let mut bytes = [0; 32];
        bytes.get_mut(..raw.len())?.copy_from_slice(raw);
        Some(Self { bytes, length: raw.len() })
    }

    pub fn parse(hex: &str) -> Result<Self> {
        let byte = |at: usize| u8::from_str_radix(hex.get(at..at + 2)?, 16).ok();
        let raw: Option<Vec<u8>> = (0..hex.len()).step_by(2).map(byte).collect();
        raw.and_then(|raw| Self::from_bytes(&raw)).with_context(|| format!("`{hex}` is not an object id"))
    }

    fn as_bytes(&self) -> &[u8] {
        &self.bytes[..self.length]
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_bytes().iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    File = 0o100_644,
    Executable = 0o100_755,
    Link = 0o120_000,
    Submodule = 0o160_000,
    Folder = 0o40_000,
}

impl Mode {
    /// `None` for git's mode of zeros, which stands for no entry.
    fn parse(octal: &str) -> Option<Self> {
        let bits = u32::from_str_radix(octal, 8).ok()?;
        let file = if bits & 0o100 == 0 { Self::File } else { Self::Executable };
        [file, Self::Link, Self::Submodule, Self::Folder].into_iter().find(|mode| *mode as u32 >> 12 == bits >> 12)
    }

    pub fn is_file(self) -> bool {
        matches!(self, Self::File | Self::Executable)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    pub mode: Mode,
    pub id: ObjectId,
}

impl Entry {
    pub(super) fn parse(mode: &str, id: &str) -> Option<Self> {
        Some(Self { mode: Mode::parse(mode)?, id: ObjectId::parse(id).ok()? })
    }

    pub fn folder(tree: &TreeId) -> Result<Self> {
        Ok(Self { mode: Mode::Folder, id: ObjectId::parse(tree.as_str())? })
    }

    pub fn tree(&self) -> Option<TreeId> {
        (self.mode == Mode::Folder).then(|| TreeId::new(self.id.to_string()))
    }
}

/// One folder's entries, by name.
pub type Tree = BTreeMap<Vec<u8>, Entry>;

pub struct Objects {
    git: Git,
    reader: Session,
    /// By the type of object that each writes.
    writers: HashMap<&'static str, Session>,
    /// Carries an object's content to a writer.
    parcel: NamedTempFile,
    /// The trees last read or written. A chain of merges asks for each of them again.
    recent_trees: HashMap<String, Vec<u8>>,
    recent_bytes: usize,
    trees_of_commits: HashMap<CommitId, TreeId>,
}

impl Objects {
    pub fn open(git: &Git) -> Result<Self> {
        let reader = Session::start(git, &["cat-file", "--batch"])?;
        Ok(Self {
            git: git.clone(),
            reader,
            writers: HashMap::new(),
            parcel: NamedTempFile::new()?,
            recent_trees: HashMap::new(),
            recent_bytes: 0,
            trees_of_commits: HashMap::new(),
        })
    }

    /// The id and the content of the object that a revision names.
    fn read(&mut self, revision: &str) -> Result<(String, Vec<u8>)> {
        let header = self.reader.ask(revision.as_bytes())?;
        let fields: Vec<&str> = header.split(' ').collect();
        ensure!(fields.len() == 3, "git no longer has {revision}");
        let mut content = self.reader.read(fields[2].parse::<usize>()? + 1)?;
        content.pop();
        Ok((fields[0].to_owned(), content))
    }

    fn write(&mut self, kind: &'static str, content: &[u8]) -> Result<String> {
        self.parcel.as_file().write_all_at(content, 0)?;
        self.parcel.as_file().set_len(content.len() as u64)?;
        let writer = match self.writers.entry(kind) {
            hash_map::Entry::Occupied(writer) => writer.into_mut(),
            hash_map::Entry::Vacant(place) => place.insert(Session::start(
                &self.git,
                &["hash-object", "-w", "-t", kind, "--no-filters", "--stdin-paths"],
            )?),
        };
        writer.ask(self.parcel.path().as_os_str().as_bytes())
    }

    pub fn blob(&mut self, id: ObjectId) -> Result<Vec<u8>> {
        Ok(self.read(&id.to_string())?.1)
    }

    pub fn write_blob(&mut self, content: &[u8]) -> Result<ObjectId> {
        ObjectId::parse(&self.write("blob", content)?)
    }

    pub fn tree_of(&mut self, commit: &CommitId) -> Result<TreeId> {
        if let Some(tree) = self.trees_of_commits.get(commit) {
            return Ok(tree.clone());
        }
        let (id, content) = self.read(&format!("{commit}^{{tree}}"))?;
        let tree = self.remember(id, content);
        self.trees_of_commits.insert(commit.clone(), tree.clone());
        Ok(tree)
    }

    fn remember(&mut self, tree: String, content: Vec<u8>) -> TreeId {
        const LIMIT: usize = 2 << 20;
        if self.recent_bytes > LIMIT {
            (self.recent_trees, self.recent_bytes) = (HashMap::new(), 0);
        }
        self.recent_bytes += content.len();
        self.recent_trees.insert(tree.clone(), content);
        TreeId::new(tree)
    }

    pub fn tree(&mut self, id: &TreeId) -> Result<Tree> {
        if !self.recent_trees.contains_key(id.as_str()) {
            let (id, content) = self.read(id.as_str())?;
            self.remember(id, content);
        }
        let mut rest = self.recent_trees[id.as_str()].as_slice();
        let mut next = || {
            let (label, after) = rest.split_at(rest.iter().position(|byte| *byte == 0)?);
            let (mode, name) = label.split_at(label.iter().position(|byte| *byte == b' ')?);
            let (raw, after) = after[1..].split_at_checked(id.as_str().len() / 2)?;
            let entry = Entry { mode: Mode::parse(str::from_utf8(mode).ok()?)?, id: ObjectId::from_bytes(raw)? };
            rest = after;
            Some((name[1..].to_vec(), entry))
        };
        let tree = std::iter::from_fn(&mut next).collect();
        ensure!(rest.is_empty(), "the tree {id} is damaged");
        Ok(tree)
    }

    pub fn write_tree(&mut self, tree: &Tree) -> Result<TreeId> {
        /// Git sorts a folder as if its name ended in a slash.
        fn sort_key<'a>(name: &'a [u8], entry: &Entry) -> impl Iterator<Item = u8> + use<'a> {
            name.iter().copied().chain((entry.mode == Mode::Folder).then_some(b'/'))
        }
        let mut entries: Vec<_> = tree.iter().collect();
        entries.sort_by(|a, b| sort_key(a.0, a.1).cmp(sort_key(b.0, b.1)));
        let mut content = Vec::new();
        for (name, entry) in entries {
            write!(content, "{:o} ", entry.mode as u32)?;
            content.extend([name.as_slice(), &[0], entry.id.as_bytes()].into_iter().flatten());
        }
        let id = self.write("tree", &content)?;
        Ok(self.remember(id, content))
    }

    /// What the tree holds at a path.
    pub fn entry(&mut self, tree: &TreeId, path: &str) -> Result<Option<Entry>> {
        let mut found = Some(Entry::folder(tree)?);
        for name in path.split('/') {
            let Some(folder) = found.and_then(|entry| entry.tree()) else { return Ok(None) };
            found = self.tree(&folder)?.remove(name.as_bytes());
        }
        Ok(found)
    }

    /// The tree with other content in a file that it has. The file keeps its mode.
    pub fn with_blob(&mut self, tree: &TreeId, path: &str, blob: ObjectId) -> Result<TreeId> {
        let mut entries = self.tree(tree)?;
        let (name, below) = path.split_once('/').map_or((path, None), |(name, below)| (name, Some(below)));
        let entry = entries.get_mut(name.as_bytes()).with_context(|| format!("the tree {tree} has no {name}"))?;
        match entry.tree().zip(below) {
            Some((folder, below)) => *entry = Entry::folder(&self.with_blob(&folder, below, blob)?)?,
            None => entry.id = blob,
        }
        self.write_tree(&entries)
    }

    /// A commit that never enters a target's history. The same tree and parents always give the same one.
    pub fn scratch_commit(&mut self, tree: &TreeId, parents: &[&CommitId]) -> Result<CommitId> {
        self.write_commit(tree, parents, ["sw <sw@localhost> 0 +0000"; 2], "Stand in for a side of a merge\n")
    }

    /// Makes an unsigned commit. The author and the committer are given as `git var` prints them.
    pub fn write_commit(
        &mut self,
        tree: &TreeId,
        parents: &[&CommitId],
        [author, committer]: [&str; 2],
        message: &str,
    ) -> Result<CommitId> {
        let parents: String = parents.iter().flat_map(|parent| ["parent ", parent.as_str(), "\n"]).collect();
        let text = format!("tree {tree}\n{parents}author {author}\ncommitter {committer}\n\n{message}");
        let commit = CommitId::new(self.write("commit", text.as_bytes())?);
        self.trees_of_commits.insert(commit.clone(), tree.clone());
        Ok(commit)
    }
}
