//! Holds the source to its layers. Clippy's `disallowed-methods` keeps spawning in `sys`.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

/// The folders in the order of the architecture page's table. Each may import only those before it.
fn order() -> Vec<&'static str> {
    let (_, section) = include_str!("../docs/architecture.md").split_once("## The source").unwrap();
    section.lines().filter_map(|row| row.strip_prefix("| `")?.split(['/', '.']).next()).collect()
}

fn files_in(dir: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect()
}

/// Each file's top folder, its path in `src/`, and its text without its unit tests.
fn sources() -> Vec<(String, PathBuf, String)> {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let read = |path: PathBuf| {
        let relative = path.strip_prefix(&src).ok()?.with_extension("");
        let is_test = relative.iter().any(|part| part == "tests" || part == "testing");
        let is_root = relative == Path::new("lib") || relative == Path::new("main");
        let text = fs::read_to_string(&path).unwrap().split("#[cfg(test)]\nmod tests {").next().unwrap().to_owned();
        let folder = relative.iter().next().unwrap().to_string_lossy().into_owned();
        (!is_test && !is_root).then_some((folder, relative, text))
    };
    files_in(&src).into_iter().filter_map(read).collect()
}

/// The top folders that a file names, through `crate::` or through enough of `super::` to leave its own.
fn imports<'a>(file: &Path, text: &'a str) -> Vec<&'a str> {
    let climb = "super::".repeat(file.iter().filter(|part| *part != "mod").count());
    let first_word = |path: &'a str| path.trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next();
    let mut names = Vec::new();
    for path in text.split("crate::").skip(1).chain(text.split(&climb).skip(1)) {
        let Some(list) = path.strip_prefix('{') else {
            names.extend(first_word(path));
            continue;
        };
        let mut depth = 0;
        let ends_item = |c| {
            depth += i32::from(c == '{') - i32::from(c == '}');
            c == ',' && depth == 0
        };
        names.extend(list.split(';').next().unwrap().split(ends_item).filter_map(first_word));
    }
    names
}

#[test]
fn every_form_of_import_is_seen() {
    let text = "use crate::{mail::{a, b}, run}; use super::own; super::super::team::stop(); crate::ui::act()";
    assert_eq!(imports(Path::new("merge/batch"), text), ["mail", "run", "ui", "team"]);
    assert_eq!(imports(Path::new("merge/mod"), "use super::team;"), ["team"]);
}

#[test]
fn the_architecture_page_lists_each_folder_once() {
    let (mut listed, folders) = (order(), BTreeSet::from_iter(sources().into_iter().map(|(folder, ..)| folder)));
    listed.sort_unstable();
    assert_eq!(listed, Vec::from_iter(folders));
}

#[test]
fn imports_point_one_way() {
    let order = order();
    let place = |folder: &str| order.iter().position(|listed| *listed == folder);
    let mut faults = Vec::new();
    for (folder, path, text) in sources() {
        let upward = imports(&path, &text).into_iter().filter(|name| place(name) > place(&folder));
        faults.extend(upward.map(|name| format!("{} imports {name}", path.display())));
    }
    assert_eq!(faults, [""; 0], "the order is that of the table in docs/architecture.md");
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
