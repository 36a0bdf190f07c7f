//! Holds the source to its layers. Clippy's `disallowed-methods` keeps spawning in `sys`.

use std::fs;
use std::path::{Path, PathBuf};

/// A folder may import from its own layer and from those before it. Any folder that is not named is a feature.
const LAYERS: &[&[&str]] =
    &[&["model"], &["schedule"], &["sys"], &["store"], &["project"], &["*"], &["ui", "mcp"], &["cli"]];

fn layer_of(folder: &str) -> usize {
    let position = |name: &str| LAYERS.iter().position(|layer| layer.contains(&name));
    position(folder).or_else(|| position("*")).unwrap()
}

fn files_in(dir: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect()
}

/// Each file's top folder, its path, and its text without its unit tests.
fn sources() -> Vec<(String, PathBuf, String)> {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let read = |path: PathBuf| {
        let relative = path.strip_prefix(&src).unwrap().with_extension("");
        let is_test = relative.iter().any(|part| part == "tests" || part == "testing");
        let text = fs::read_to_string(&path).unwrap().split("#[cfg(test)]\nmod tests {").next().unwrap().to_owned();
        (!is_test).then(|| (relative.iter().next().unwrap().to_string_lossy().into_owned(), path, text))
    };
    files_in(&src).into_iter().filter_map(read).collect()
}

#[test]
fn imports_point_one_way() {
    let mut faults = Vec::new();
    for (folder, path, text) in sources() {
        for rest in text.split("crate::").skip(1) {
            let names = rest.strip_prefix('{').map_or_else(
                || vec![rest.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap()],
                |list| list.split('}').next().unwrap().split(',').map(str::trim).collect(),
            );
            let upward = names.into_iter().filter(|name| layer_of(name) > layer_of(&folder));
            faults.extend(upward.map(|name| format!("{} imports {name}", path.display())));
        }
    }
    assert_eq!(faults, [""; 0]);
}

#[test]
fn only_the_store_has_sql_and_only_sys_differs_by_system() {
    let rules = [("rusqlite", "store"), ("target_os", "sys"), ("process::Command", "sys")];
    let mut faults = Vec::new();
    for (folder, path, text) in sources() {
        let broken = rules.iter().filter(|(mark, home)| {
            folder != *home
                && text
                    .split(|c: char| !c.is_alphanumeric() && c != '_' && c != ':')
                    .any(|word| word.starts_with(mark) || word.ends_with(mark))
        });
        faults.extend(broken.map(|(mark, _)| format!("{} uses {mark}", path.display())));
    }
    assert_eq!(faults, [""; 0]);
}
