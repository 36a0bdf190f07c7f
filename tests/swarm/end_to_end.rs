//! The README's own stories.

use crate::support::World;
use crate::support::model::{MockModel, Step};

#[test]
fn four_claude_code_workers_land_four_changes_on_a_green_target() {
    let model = MockModel::start();
    let world = World::with_claude(&model);
    world.sh("rm -r .sw").ok();
    world.commit("Makefile", "test:\n\t! grep -r BROKEN --include=*.txt .\n").commit("CLAUDE.md", "Always use tabs.\n");
    world.commit(".claude/CLAUDE.md", "Never shout.\n");
    world.commit(".claude/settings.json", "{\"disableAllHooks\": true}\n");
    world.write("README.md", "An edit in progress.\n").write("staged.md", "staged\n").write("untracked.md", "mine\n");
    world.git(["add", "staged.md"]);
    world.sw(["init"]).ok().says("make test");
    let checkout = || {
        world.sh("git status --porcelain; git stash list; git branch --show-current; cat .git/config README.md").text()
    };
    let (before, start) = (checkout(), world.git(["rev-parse", "trunk"]));

    world.sw(["coordinator", "start"]).ok();
    let names = ["ada", "bob", "cy", "dee"];
    for name in names {
        let meet = format!(
            r#"cd "$WORLD/marks"; touch {name}; until [ -e ada -a -e bob -a -e cy -a -e dee ]; do sleep 0.05; done"#
        );
        let content = if name == "dee" { "BROKEN\n" } else { "fine\n" };
        let finish = Step::shell("git add -A && git commit -qm Work && sw done --summary finished");
        model.agent(
            name,
            [Step::shell(format!("({meet})")), Step::write(format!("{name}.txt"), content), finish, Step::say("bye")],
        );
        world
            .sw(["sling", &format!("add {name}.txt"), "--name", name, "--capability", "builder"])
            .ok()
            .says("for trunk");
    }
    model.agent("dee", [Step::shell("echo fine > dee.txt && sw done"), Step::say("fixed")]);
    world.wait(0);
    assert_eq!(world.git(["rev-parse", "trunk"]), start);
    world.sw(["merge", "--all"]).ok();

    assert_eq!(world.git(["diff", "--name-only", &start, "trunk"]), "ada.txt\nbob.txt\ncy.txt\ndee.txt");
    for name in names {
        world.expect(name, "landed", "");
        assert_eq!(world.read(format!("{name}.txt")), "fine\n");
    }
    world.sh("make test").ok();
    assert_eq!(checkout(), before);
    let opening = model.requests_of("ada")[0].text();
    assert!(opening.contains("Always use tabs.") && opening.contains("Never shout."));
    assert!(model.requests_of("dee").last().unwrap().text().contains("dee.txt:BROKEN"));
}

#[test]
fn the_demo_lands_everything_and_leaves_nothing_behind() {
    let world = World::empty();
    let demo = world.sw(["demo"]).ok().says("scripted agents").says("5 changes landed");
    demo.says("mails lead (question)")
        .says("the gate `sh check.sh` failed")
        .says("killed by signal 9")
        .says("structural");
    assert_eq!(world.sh("find . \"$TMPDIR\" \"$HOME\" -mindepth 1 ! -name .gitconfig").text(), "");
}
