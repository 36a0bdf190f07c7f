//! Loads the configuration: the defaults, then the user's file, then the checkout's.

use std::path::{Component, Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::{user_config_dir, yaml};
use crate::model::config::{Checkout, Config};
use crate::model::failure::failure;
use crate::model::ids::RuntimeName;
use crate::sys::files;

pub fn path_in(checkout: &Path) -> PathBuf {
    checkout.join(".sw/config.yaml")
}

fn users_path() -> Result<PathBuf> {
    Ok(user_config_dir()?.join("config.yaml"))
}

pub fn load(checkout: &Checkout) -> Result<Config> {
    let own = path_in(&checkout.path);
    if checkout.configured && !own.exists() {
        return Err(failure(format!("{} has gone, and with it the gates", own.display()), "put the file back"));
    }
    let mut layers = Vec::new();
    for path in [users_path()?, own].into_iter().filter(|path| path.exists()) {
        let text = files::read_text(&path)?;
        if let Some(config) = yaml::parse::<Config>(&path, &text)? {
            check(&config, &path)?;
            if path == path_in(&checkout.path) && text.contains("all_projects") {
                require_no_shared_limits(&path, &text)?;
            }
            layers.push((config, path, text));
        }
    }
    match (layers.pop(), layers.pop()) {
        (Some((upper, path, text)), Some((lower, ..))) => {
            let mut merged = serde_json::to_value(lower)?;
            overlay(&mut merged, serde_json::to_value(upper)?, &yaml::parse(&path, &text)?.unwrap_or_default());
            Ok(serde_json::from_value(merged)?)
        }
        (only, _) => Ok(only.map(|(config, ..)| config).unwrap_or_default()),
    }
}

/// For work that must go on although the file is broken, such as saving a worktree. The task's next turn reports that.
pub fn load_or_default(checkout: &Checkout) -> Config {
    load(checkout).unwrap_or_default()
}

/// The runtime that the user has chosen for all of their repositories.
pub fn users_runtime() -> Result<Option<RuntimeName>> {
    let path = users_path()?;
    let text = if path.exists() { files::read_text(&path)? } else { String::new() };
    Ok(yaml::parse::<Value>(&path, &text)?.and_then(|written| written["runtime"].as_str().map(RuntimeName::new)))
}

fn require_no_shared_limits(path: &Path, text: &str) -> Result<()> {
    if yaml::parse::<Value>(path, text)?.is_none_or(|written| written.get("all_projects").is_none()) {
        return Ok(());
    }
    let message = format!("{}: `all_projects` belongs in your own config, not in a repository's", path.display());
    Err(failure(message, format!("move it to {}", users_path()?.display())))
}

/// Takes from `upper` the keys that its file spells out, and none of its defaults.
fn overlay(lower: &mut Value, upper: Value, written: &Value) {
    match (lower, upper, written) {
        (Value::Object(lower), Value::Object(upper), Value::Object(written)) => {
            for (key, value) in upper {
                match (written.get(&key), lower.get_mut(&key)) {
                    (None, _) => {}
                    (Some(written), Some(slot)) => overlay(slot, value, written),
                    (Some(_), None) => drop(lower.insert(key, value)),
                }
            }
        }
        (Value::Object(_), _, Value::Null) => {}
        (lower, upper, _) => *lower = upper,
    }
}

/// The rules that the types cannot express.
fn check(config: &Config, path: &Path) -> Result<()> {
    let file = path.display();
    for (key, paths) in [("copy", &config.worktree.copy), ("keep", &config.worktree.keep)] {
        let is_inside = |path: &str| {
            let parts: Vec<_> = Path::new(path).components().filter(|part| *part != Component::CurDir).collect();
            !parts.is_empty() && parts.iter().all(|part| matches!(part, Component::Normal(name) if *name != ".git"))
        };
        if let Some(outside) = paths.iter().find(|path| !is_inside(path)) {
            let message = format!("{file}: `{outside}` in worktree.{key} is not a path inside the checkout");
            return Err(failure(message, "give it from the top of the checkout, such as `.env`"));
        }
    }
    if config.gates.iter().chain(config.quick_gates.iter().flatten()).any(|gate| gate.trim().is_empty()) {
        return Err(failure(format!("{file}: a gate is empty"), "give it a command, or remove it"));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_section_may_have_all_of_its_keys_commented_out() {
        let defaults = serde_json::to_value(Config::default()).unwrap();
        for (section, _) in defaults.as_object().unwrap().iter().filter(|(_, value)| value.is_object()) {
            let config = yaml::parse::<Config>(Path::new("config.yaml"), &format!("{section}:\n  # key: value\n"));
            assert_eq!(serde_json::to_value(config.expect(section)).unwrap(), defaults);
        }
    }
}
