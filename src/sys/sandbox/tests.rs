//! Runs real commands under the real sandbox, in the hardest layout: everything lies in one writable folder.
#![allow(clippy::disallowed_methods)]

use std::{fs, io};

use super::*;

#[derive(Clone, Copy, Debug)]
enum Method {
    Best,
    WithoutMounts,
}

const METHODS: [Method; 2] = [Method::Best, Method::WithoutMounts];

struct World {
    root: tempfile::TempDir,
}

impl World {
    fn new() -> Self {
        assert!(support().is_available(), "these tests need Landlock, and found {}", support());
        let world = Self { root: tempfile::tempdir().unwrap() };
        let setup = "mkdir -p outside tmp/private tmp/other tmp/trial/repo && cd tmp/trial/repo && git init -qb main
            echo original > file && git add . && git commit -qm first
            git worktree add -qb sw/ada ../trees/ada && git worktree add -qb sw/bob ../trees/bob
            echo more > more && git add . && git commit -qm second
            echo original > $ROOT/outside/file && ln -s $PWD $ROOT/tmp/link";
        assert!(world.shell(setup).current_dir(world.root.path()).status().unwrap().success());
        world
    }

    fn path(&self, relative: &str) -> PathBuf {
        self.root.path().join(relative)
    }

    fn shell(&self, script: &str) -> Command {
        let mut shell = Command::new("sh");
        shell.args(["-ec", script]).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        shell.env("ROOT", self.root.path()).env("TMPDIR", self.path("tmp/private")).env("GIT_CONFIG_NOSYSTEM", "1");
        shell.envs([("GIT_AUTHOR_NAME", "test"), ("GIT_COMMITTER_NAME", "test"), ("EMAIL", "test@example.com")]);
        shell
    }

    fn rules(&self, writes: bool) -> Rules {
        let mut writable =
            ["/dev", "tmp", "tmp/private", "tmp/trial/repo/.git", "missing"].map(|p| self.path(p)).to_vec();
        writable.extend(writes.then(|| self.path("tmp/trial/trees/ada")));
        // The checkout is named through a symlink.
        Rules::new(&Confinement { writable, protected: vec![self.path("tmp/link"), self.path("tmp/trial/trees")] })
    }

    fn succeeds(&self, method: Method, writes: bool, script: &str) -> bool {
        let rules = self.rules(writes);
        let confine = move || match method {
            Method::Best => linux::confine(&rules).map(drop),
            Method::WithoutMounts => linux::restrict(linux::around_protected(&rules)),
        };
        let mut shell = self.shell(script);
        // SAFETY: the closure only allocates and makes system calls.
        unsafe { shell.pre_exec(move || confine().map_err(io::Error::other)) };
        let output = shell.current_dir(self.path("tmp/trial/trees/ada")).output().unwrap();
        eprintln!("{method:?}: {script}: {}", String::from_utf8_lossy(&output.stderr));
        output.status.success()
    }

    fn assert_cannot_change(&self, method: Method, writes: bool, folder: &str) {
        for route in [
            "echo x > $D/file",
            "echo x >> $D/file",
            "true > $D/new",
            "mkdir $D/new",
            "rm $D/file",
            "perl -e 'truncate($ARGV[0], 0) or die' $D/file",
            "mv $D/file $TMPDIR/taken",
            "echo x > $TMPDIR/x; mv -f $TMPDIR/x $D/file",
            "ln -sf $(realpath $D/file) $TMPDIR/soft; echo x > $TMPDIR/soft",
            "ln $D/file $TMPDIR/hard; echo x > $TMPDIR/hard",
            "cd $D; sed -i s/original/x/ file",
        ] {
            assert!(!self.succeeds(method, writes, &format!("D={folder}; {route}")), "{method:?} in {folder}: {route}");
        }
        let file = self.path("tmp/trial/trees/ada").join(folder).join("file");
        assert_eq!(fs::read_to_string(file).unwrap(), "original\n");
    }
}

#[test]
fn a_builder_commits_rebases_and_renames_across_folders() {
    for method in METHODS {
        let work = "echo new > new; git add new; git commit -qm new; git rebase -q main; test -f more
            mkdir a b; echo x > a/x; perl -e 'rename(\"a/x\", \"b/x\") or die'
            echo x > $TMPDIR/x; mv $TMPDIR/x a/; echo x > $ROOT/tmp/other/x; echo x > /dev/null";
        assert!(World::new().succeeds(method, true, work));
    }
}

#[test]
fn a_builder_cannot_change_the_checkout_another_worktree_or_anything_else() {
    for method in METHODS {
        let world = World::new();
        for folder in ["../../repo", "../bob", "../../../link", "../../../../outside"] {
            world.assert_cannot_change(method, true, folder);
        }
        for folder in ["../../repo", "../../trees", "$ROOT/tmp/trial"] {
            assert!(!world.succeeds(
                method,
                true,
                &format!("perl -e 'rename($ARGV[0], \"$ARGV[0]2\") or die' {folder}")
            ));
        }
    }
}

#[test]
fn a_scout_reads_its_worktree_and_cannot_change_it() {
    for method in METHODS {
        let world = World::new();
        assert!(world.succeeds(method, false, "git status; git log; cp file $TMPDIR; touch ../../repo/.git/mail"));
        world.assert_cannot_change(method, false, ".");
    }
}

#[test]
fn new_entries_beside_a_protected_folder_need_mounts() {
    let world = World::new();
    let create = "echo x > $ROOT/tmp/file; mkdir $ROOT/tmp/folder; echo x > $ROOT/tmp/folder/x";
    assert!(!world.succeeds(Method::WithoutMounts, true, create));
    assert_eq!(world.succeeds(Method::Best, true, create), mounts::is_possible(&world.rules(true)));
}

#[test]
fn an_empty_command_is_an_error() {
    assert!(exec_confined(&Confinement::default(), &[]).to_string().contains("no command"));
}
