//! Writes a first config file from what the checkout holds.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use super::{Project, config};
use crate::model::ids::RuntimeName;
use crate::sys::files;

#[derive(Debug, Default, Serialize)]
pub struct Detected {
    pub runtime: Option<RuntimeName>,
    /// The user's own config chooses the runtime, so the new file must not override it.
    pub inherits_runtime: bool,
    pub gates: Vec<String>,
    pub setup: Option<String>,
    pub copy: Vec<&'static str>,
    pub keep: Vec<&'static str>,
    /// Lock files, each with the command that makes it anew.
    pub regenerate: Vec<(&'static str, &'static str)>,
}

#[derive(Debug, Serialize)]
pub struct Initialised {
    pub path: PathBuf,
    /// `None` if there was a file already.
    pub detected: Option<Detected>,
}

/// `runtime` is the agent CLI that was found on this machine, if any.
pub fn init(project: &Project, runtime: Option<RuntimeName>) -> Result<Initialised> {
    let checkout = project.checkout()?;
    let path = config::path_in(&checkout.path);
    if checkout.configured {
        config::load(&checkout)?;
        return Ok(Initialised { path, detected: None });
    }
    let chosen = config::users_runtime()?;
    let detected =
        Detected { inherits_runtime: chosen.is_some(), runtime: chosen.or(runtime), ..detect(&checkout.path) };
    let text = crate::model::template::render(include_str!("../../templates/config.yaml"), &detected)?;
    std::fs::create_dir_all(checkout.path.join(".sw"))?;
    std::fs::write(&path, text)?;
    Ok(Initialised { path, detected: Some(detected) })
}

fn detect(root: &Path) -> Detected {
    let has = |name: &str| root.join(name).exists();
    let read = |name: &str| files::read_text(&root.join(name)).unwrap_or_default();
    let mut found = Detected::default();
    let mut setup = Vec::new();
    if has("Cargo.toml") {
        found.gates.push("cargo test".to_owned());
        found.keep.push("target");
        found.regenerate.push(("Cargo.lock", "cargo update --workspace"));
    }
    if has("go.mod") {
        found.gates.push("go test ./...".to_owned());
        found.regenerate.push(("go.sum", "go mod tidy"));
    }
    if let Ok(package) = serde_json::from_str::<serde_json::Value>(&read("package.json")) {
        let managers = [
            ("pnpm-lock.yaml", "pnpm", "pnpm install --frozen-lockfile", "pnpm install --lockfile-only"),
            ("yarn.lock", "yarn", "yarn install --frozen-lockfile", "yarn install"),
            ("bun.lock", "bun run", "bun install --frozen-lockfile", "bun install --lockfile-only"),
            ("package-lock.json", "npm", "npm ci", "npm install --package-lock-only"),
        ];
        let manager = managers.into_iter().find(|(lock_file, ..)| has(lock_file));
        found.regenerate.extend(manager.map(|(lock_file, _, _, regenerate)| (lock_file, regenerate)));
        if manager.is_some()
            || ["dependencies", "devDependencies", "workspaces"].iter().any(|key| package.get(key).is_some())
        {
            setup.push(manager.map_or("npm install --no-package-lock", |manager| manager.2));
            found.keep.push("node_modules");
        }
        // `npm init` writes a test script that always fails.
        if package["scripts"]["test"].as_str().is_some_and(|script| !script.contains("no test specified")) {
            found.gates.push(format!("{} test", manager.map_or("npm", |manager| manager.1)));
        }
    }
    if has("pytest.ini")
        || has("conftest.py")
        || ["pyproject.toml", "setup.cfg", "tox.ini"].iter().any(|name| read(name).contains("pytest"))
    {
        let runner = if has("uv.lock") {
            "uv run"
        } else if has("poetry.lock") {
            "poetry run"
        } else {
            "python3 -m"
        };
        // An editable install points at the user's checkout, whose code would be tested in place of the worktree's.
        // uv gives each worktree an environment of its own.
        let sources = ["src", "lib", "python"].into_iter().find(|name| !has("uv.lock") && has_python(&root.join(name)));
        let path = sources.map(|name| format!("PYTHONPATH=\"$PWD/{name}\" ")).unwrap_or_default();
        found.gates.push(format!("{path}{runner} pytest"));
        setup.extend(has("poetry.lock").then_some("poetry install"));
        found
            .regenerate
            .extend([("uv.lock", "uv lock"), ("poetry.lock", "poetry lock")].into_iter().filter(|lock| has(lock.0)));
    }
    if found.gates.is_empty() {
        let makefile = read("Makefile");
        let make_target = ["test", "check"]
            .into_iter()
            .find(|target| makefile.lines().any(|line| line.starts_with(&format!("{target}:"))));
        let others = [
            ("gradlew", "./gradlew test"),
            ("pom.xml", "mvn test"),
            ("mix.exs", "mix test"),
            ("Package.swift", "swift test"),
        ];
        let other = others.into_iter().find(|(file, _)| has(file)).map(|(_, gate)| gate.to_owned());
        found.gates.extend(make_target.map(|target| format!("make {target}")).or(other));
    }
    found.copy.extend([".env", ".env.local"].into_iter().filter(|name| root.join(name).is_file()));
    found.setup = (!setup.is_empty()).then(|| setup.join(" && "));
    found
}

/// Whether the folder holds a Python module or package.
fn has_python(folder: &Path) -> bool {
    let paths_in = |folder: &Path| folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let is_module = |path: &Path| path.extension().is_some_and(|extension| extension == "py");
    paths_in(folder).any(|path| is_module(&path) || paths_in(&path).any(|inner| is_module(&inner)))
}
