//! Every agent CLI as a worker, and the choice between them.

mod attached;
mod clis;
mod conformance;
mod graphs;
mod moved;
mod plugins;
mod routing;

use std::ops::{Deref, DerefMut};

use serde_json::{Value, json};
use tempfile::TempDir;

use self::clis::Cli;
use crate::support::model::{MockModel, Request};
use crate::support::{World, tools};

/// A world in which some CLIs are set up as their user would have them, to talk to the mock.
struct Swarm {
    world: World,
    model: MockModel,
    /// Outside the temporary folders, which the sandbox lets anyone write.
    home: TempDir,
}

impl Swarm {
    fn of(clis: &[&Cli]) -> Self {
        let home = tempfile::Builder::new().prefix("a home ").tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let mut world = World::new();
        for file in [".gitconfig", ".config/sw/config.yaml"] {
            world.write(home.path().join(file), &world.read(world.root.join("home").join(file)));
        }
        world.prepend_path(&tools::bin_dir()).set("HOME", home.path());
        let mut swarm = Self { world, model: MockModel::start(), home };
        for cli in clis {
            (cli.set_up)(&mut swarm);
        }
        swarm
    }

    fn home_file(&self, path: &str, content: impl ToString) {
        self.write(self.home.path().join(path), &content.to_string());
    }

    /// Makes `cli` the default runtime, and adds these settings. JSON is YAML too.
    fn configure(&self, cli: &Cli, mut config: Value) {
        config["runtime"] = "first".into();
        config["model"] = json!(cli.model);
        config["runtimes"]["first"] = cli.runtime();
        self.config(&config.to_string());
    }

    fn start(&self, name: &str, options: &[&str]) {
        let title = format!("the task of {name}");
        self.sw(["sling", &title, "--name", name].into_iter().chain(options.iter().copied())).ok();
    }

    fn tell(&self, name: &str, text: &str) {
        self.sw(["mail", "send", "--to", name, "--subject", "Hint", "--body", text]).ok();
    }

    /// The text of each request that the agent has made.
    fn requests(&self, name: &str) -> Vec<String> {
        self.model.requests_of(name).iter().map(Request::text).collect()
    }

    fn turns_of(&self, name: &str) -> Vec<Value> {
        self.task(name)["turns"].as_array().unwrap().clone()
    }
}

impl Deref for Swarm {
    type Target = World;
    fn deref(&self) -> &World {
        &self.world
    }
}

impl DerefMut for Swarm {
    fn deref_mut(&mut self) -> &mut World {
        &mut self.world
    }
}
