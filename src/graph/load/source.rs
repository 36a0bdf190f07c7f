//! Finds and reads graph and fragment files.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::graph::words::{choose_from, is_segment, quoted};

pub const MAX_FILE_BYTES: usize = 16 << 20;
const EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];

macro_rules! embed {
    ($folder:literal: $($name:literal),*) => {
        &[$(($name, include_str!(concat!("../../../", $folder, "/", $name, ".yaml")))),*]
    };
}

const GRAPHS: &[(&str, &str)] = embed!(
    "graphs": "discover", "ontology", "orchestrator", "pack-draft", "panel", "panel-loop", "peer-reviewed", "plan-build",
    "review-loop", "self-reviewed", "spike"
);
const FRAGMENTS: &[(&str, &str)] = embed!(
    "graphs/fragments": "build-step", "lens-step", "ontology-lens", "ontology-stage", "panel-step", "plan-step",
    "planned-change", "pull-request", "review-step", "survey-step"
);

pub struct Source {
    /// What messages call the file.
    pub label: String,
    /// The folder that holds it, unless it is built in.
    pub folder: Option<PathBuf>,
    pub text: String,
}

/// The graph at the path `source` or, if no file is there, the one of that name.
pub fn graph(source: &Path, folders: &[PathBuf]) -> Result<Source, String> {
    let Some(name) = source.to_str().filter(|name| is_segment(name) && !source.is_file()) else { return read(source) };
    named_graph(name, folders)
}

pub fn named_graph(name: &str, folders: &[PathBuf]) -> Result<Source, String> {
    let paths =
        folders.iter().flat_map(|folder| EXTENSIONS.map(|extension| folder.join(format!("{name}.{extension}"))));
    first_of(paths, GRAPHS, name).unwrap_or_else(|| {
        let known = graph_names(folders);
        let hint = choose_from(name, &known.iter().map(String::as_str).collect::<Vec<_>>());
        Err(format!("no file or graph is named {}{hint}", quoted(name)))
    })
}

/// The fragment `name` from the `fragments` folder in the first of `folders` that has it, or else the built-in one.
pub fn fragment(name: &str, folders: &[PathBuf]) -> Result<Source, String> {
    let paths = folders.iter().map(|folder| folder.join(format!("fragments/{name}.yaml")));
    first_of(paths.clone(), FRAGMENTS, name).unwrap_or_else(|| {
        let tried: Vec<_> = paths.map(|path| path.display().to_string()).chain(["the built-in ones".into()]).collect();
        Err(format!("no fragment is named {}; looked at {}", quoted(name), tried.join(", ")))
    })
}

/// The names of the graphs in `folders` and of the built-in ones, sorted.
pub fn graph_names(folders: &[PathBuf]) -> Vec<String> {
    let files = folders.iter().flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.path());
    let own = files.filter(|path| path.extension().is_some_and(|found| EXTENSIONS.iter().any(|known| found == *known)));
    let own = own.filter_map(|path| Some(path.file_stem()?.to_str()?.to_owned())).filter(|name| is_segment(name));
    let mut names: Vec<_> = own.chain(GRAPHS.iter().map(|(name, _)| (*name).to_owned())).collect();
    names.sort();
    names.dedup();
    names
}

fn first_of(
    mut paths: impl Iterator<Item = PathBuf>,
    built_in: &[(&str, &str)],
    name: &str,
) -> Option<Result<Source, String>> {
    paths.find(|path| path.is_file()).map(|path| read(&path)).or_else(|| {
        let (_, text) = built_in.iter().find(|(known, _)| *known == name)?;
        Some(Ok(Source { label: format!("{name} (built in)"), folder: None, text: (*text).to_owned() }))
    })
}

fn read(path: &Path) -> Result<Source, String> {
    let label = path.display().to_string();
    let text = File::open(path).and_then(|file| {
        let mut bytes = Vec::new();
        file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        check_size(bytes.len()).map_err(io::Error::other)?;
        String::from_utf8(bytes).map_err(io::Error::other)
    });
    let text = text.map_err(|error| format!("cannot read {label}: {error}"))?;
    Ok(Source { label, folder: path.parent().map(Path::to_owned), text })
}

pub fn check_size(bytes: usize) -> Result<(), &'static str> {
    if bytes > MAX_FILE_BYTES { Err("the file is too large: the limit is 16 MiB") } else { Ok(()) }
}
