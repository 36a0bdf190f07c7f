//! What a git command would do, and whether this worker may do it.

use super::options::{Options, listed};
use super::places::Zone;
use super::walk::Shell;
use super::{Refusal, SOME_TEMP_PATH, UNKNOWN, Verdict};

const READERS: &str = "annotate archive blame cat-file check-attr check-ignore check-mailmap check-ref-format cherry \
    count-objects describe diff diff-files diff-index diff-tree difftool for-each-ref format-patch fsck grep \
    hash-object help log ls-files ls-remote ls-tree merge-base merge-tree name-rev patch-id range-diff rev-list \
    rev-parse shortlog show show-branch show-ref status stripspace var verify-commit verify-pack verify-tag version \
    whatchanged";
/// Options of `branch` and `tag` that select what to list.
const FILTERS: &str = "--contains --no-contains --merged --no-merged --points-at";

#[derive(Clone, Copy, PartialEq)]
enum Effect {
    Reads,
    /// Changes the worktree, its index or its branch, or only adds to the repository.
    Changes,
    Push,
    Stash,
    OtherBranch,
    SharedState,
    RepositoryConfig,
    UserConfig,
}

use Effect::{Changes, OtherBranch, Push, Reads, RepositoryConfig, SharedState, Stash, UserConfig};

impl Shell<'_> {
    pub fn git(&mut self, args: &[String]) -> Verdict {
        let (global, rest) = Options::leading(args, "-C -c --git-dir --work-tree --namespace --config-env");
        let Some((command, args)) = rest.split_first() else { return Ok(()) };
        if global.has("-h -v --help --version") || args.first().is_some_and(|arg| listed("-h --help", arg)) {
            return Ok(());
        }
        self.subshell(|shell| {
            global.values("-C").try_for_each(|folder| shell.enter(folder))?;
            shell.git_side_effects(command, args)?;
            shell.permit(shell.effect(command, args), command, &global)
        })
    }

    fn permit(&self, effect: Effect, command: &str, global: &Options<'_>) -> Verdict {
        let (policy, command) = (self.places.policy, command.to_owned());
        match effect {
            Reads => return Ok(()),
            Push => return Err(Refusal::Push),
            UserConfig => return Err(Refusal::GitConfig { command }),
            _ if !policy.writes => return Err(Refusal::ReadOnly { what: format!("run this `git {command}`") }),
            // These make a repository where they are told to, which is checked as a write.
            _ if listed("clone init", &command) => return Ok(()),
            _ => {}
        }
        let named = |option, variable| global.value(option).or(Some(self.get(variable)).filter(|dir| *dir != UNKNOWN));
        let repository = self.path(named("--git-dir", "GIT_DIR").unwrap_or("."));
        let files = named("--work-tree", "GIT_WORK_TREE").map(|folder| self.path(folder));
        let zone = self.places.repository_zone(&repository);
        if zone == Zone::Forbidden {
            return Err(self.places.outside(repository.components().collect()));
        }
        if let Some(files) = files.filter(|files| self.places.repository_zone(files) == Zone::Forbidden) {
            return Err(self.places.outside(files));
        }
        match effect {
            // A scratch repository shares nothing with anyone.
            _ if zone == Zone::Writable => Ok(()),
            Stash => Err(Refusal::Stash),
            OtherBranch => Err(Refusal::OtherBranch { command, branch: policy.branch.to_string() }),
            SharedState => Err(Refusal::SharedState { command }),
            RepositoryConfig => Err(Refusal::GitConfig { command }),
            Reads | Changes | Push | UserConfig => Ok(()),
        }
    }

    /// Judges the files that a git command is told to write, and the commands that it is told to run.
    fn git_side_effects(&mut self, command: &str, args: &[String]) -> Verdict {
        let parse = |valued| Options::parse(args, valued);
        match (command, args) {
            ("diff" | "log" | "show", _) => self.write_all(parse("--output -S -G --grep").value("--output")),
            ("archive", _) => self.write_all(parse("-o --output").value("-o --output")),
            ("format-patch", _) => {
                let options = parse("-o --output-directory");
                self.write_all(
                    (!options.has("--stdout")).then(|| options.value("-o --output-directory").unwrap_or(".")),
                )
            }
            ("init", _) => self.write_all([*parse("-b --initial-branch --template").operands.first().unwrap_or(&".")]),
            ("clone", _) => {
                let options = parse("-b -c -j -o -u --branch --config --depth --filter --jobs --origin --reference");
                self.write_all([*options.operands.get(1).unwrap_or(&".")])
            }
            ("config", _) => {
                let options = config_options(args);
                self.write_all(options.value("-f --file").filter(|_| writes_config(&options)))
            }
            ("rebase", _) => parse("-x --exec").values("-x --exec").try_for_each(|exec| self.script_in_subshell(exec)),
            ("bisect", [run, command @ ..]) if run == "run" => self.child(command, UNKNOWN.into()),
            ("submodule", [foreach, command @ ..]) if foreach == "foreach" => self.subshell(|shell| {
                // Each submodule is a repository of its own, like a scratch one.
                shell.enter(SOME_TEMP_PATH)?;
                shell.script(&Options::leading(command, "").1.join(" ")).map(drop)
            }),
            _ => Ok(()),
        }
    }

    fn effect(&self, command: &str, args: &[String]) -> Effect {
        let parse = |valued| Options::parse(args, valued);
        let reads_if = |reads, otherwise| if reads { Reads } else { otherwise };
        let bare_or = |verbs| parse("").operands.is_empty() || parse("").starts_with(verbs);
        match command {
            "push" | "send-pack" | "http-push" => Push,
            "subtree" | "lfs" if parse("-P --prefix").starts_with("push") => Push,
            "stash" => reads_if(args.first().is_some_and(|verb| listed("list show", verb)), Stash),
            "checkout" => self.checkout(&parse("-b -B --orphan --conflict")),
            "switch" => self.switch(&parse("-c -C --create --force-create --orphan --conflict")),
            "branch" => self.branch_effect(&parse("-u --set-upstream-to --sort --format")),
            "tag" => match parse("-m -F -u --message --file --sort --format") {
                tag if tag.has("-d -f --delete --force") => OtherBranch,
                tag => reads_if(tag.operands.is_empty() || tag.has("-l -n -v --list") || tag.has(FILTERS), Changes),
            },
            "rebase" => {
                let options = parse("-s -x -X --exec --onto --strategy --strategy-option");
                let rebased = options.operands.get(usize::from(!options.has("--root")));
                if options.has("--update-refs") { OtherBranch } else { self.on_own(rebased.copied()) }
            }
            "fetch" | "pull" => {
                let options = parse("-j -o -s -X --depth --jobs");
                let mut targets = options.operands.iter().skip(1).filter_map(|refspec| refspec.split_once(':'));
                let local =
                    targets.find(|(_, to)| !to.is_empty() && !to.starts_with("refs/remotes/") && !self.is_own(to));
                if local.is_some() { OtherBranch } else { Changes }
            }
            "config" => match config_options(args) {
                config if !writes_config(&config) => Reads,
                config if config.has("--global --system") => UserConfig,
                config if config.has("-f --file") => Changes,
                _ => RepositoryConfig,
            },
            "remote" if parse("").starts_with("update prune") => Changes,
            "remote" => reads_if(bare_or("show get-url"), RepositoryConfig),
            "worktree" => reads_if(bare_or("list"), SharedState),
            "symbolic-ref" => reads_if(parse("-m").operands.len() < 2 && !parse("-m").has("-d --delete"), OtherBranch),
            "reflog" => reads_if(!parse("").starts_with("expire delete drop"), SharedState),
            "replace" => reads_if(args.is_empty() || parse("").has("-l --list"), SharedState),
            "update-ref" | "filter-branch" | "filter-repo" | "fast-import" | "prune" => SharedState,
            // Pruning at once deletes objects that another worker has written and not yet committed.
            "gc" if parse("").value("--prune").is_some() => SharedState,
            "notes" | "submodule" | "lfs" | "sparse-checkout" => {
                reads_if(bare_or("list show status summary ls-files"), Changes)
            }
            "apply" => reads_if(parse("").has("--check --stat --numstat") && !parse("").has("--apply"), Changes),
            "clean" => reads_if(parse("-e").has("-n --dry-run"), Changes),
            _ => reads_if(listed(READERS, command), Changes),
        }
    }

    fn checkout(&self, options: &Options<'_>) -> Effect {
        if let Some(created) = options.value("-b -B --orphan") {
            return self.on_own(Some(created));
        }
        let names_files = options.before_dashes.is_some_and(|count| count < options.operands.len())
            || options.has("-p --patch --ours --theirs");
        match options.operands[..] {
            [_] if names_files => Changes,
            [file] if file.contains('*') || self.path(file).symlink_metadata().is_ok() => Changes,
            [commit] if is_commit(commit) => Changes,
            [_] => self.switch(options),
            _ => Changes,
        }
    }

    fn switch(&self, options: &Options<'_>) -> Effect {
        match options.value("-c -C --create --force-create --orphan") {
            // A detached HEAD moves no branch, and `-` is the way back from one.
            None if options.has("-d --detach") || options.starts_with("-") => Changes,
            created => self.on_own(created.or(options.operands.first().copied())),
        }
    }

    fn branch_effect(&self, options: &Options<'_>) -> Effect {
        if options.has("-d -D -m -M -C --delete --move") {
            OtherBranch
        } else if options.has("-u --set-upstream-to --unset-upstream --edit-description") {
            RepositoryConfig
        } else if options.operands.is_empty() || options.has("-l -a -r --list") || options.has(FILTERS) {
            Reads
        } else if options.has("-f --force") {
            OtherBranch
        } else {
            Changes
        }
    }

    fn on_own(&self, branch: Option<&str>) -> Effect {
        if branch.is_none_or(|branch| self.is_own(branch)) { Changes } else { OtherBranch }
    }

    /// A name that is wholly unknown is most often `$(git branch --show-current)`.
    fn is_own(&self, name: &str) -> bool {
        let name = name.strip_prefix("refs/heads/").unwrap_or(name);
        name == self.places.policy.branch.as_str() || listed("HEAD @", name) || name == UNKNOWN
    }
}

/// Whether `name` is written in a way that no branch is.
fn is_commit(name: &str) -> bool {
    name.contains(['~', '^']) || (name.len() >= 7 && name.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

fn config_options(args: &[String]) -> Options<'_> {
    Options::parse(args, "-f --file --blob --type --default --comment --value")
}

fn writes_config(options: &Options<'_>) -> bool {
    let reads = options.has("-l --list --get --get-all --get-regexp --get-urlmatch --get-color --get-colorbool")
        || options.starts_with("get list");
    let writes = options.has("-e --edit --unset --unset-all --remove-section") || options.starts_with("edit");
    writes || (!reads && options.operands.len() > 1)
}
