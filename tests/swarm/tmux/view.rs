//! Attaching to a `command` runtime, and what holds for sessions of any kind.

use super::{Desk, is_running};
use crate::support::World;
use crate::support::world::SW;

const WORK: &str = r"printf 'at \033[2Jwork\n'; mark $SW_AGENT; await go; echo later; echo a > a.txt; await end";

const COUNTING_FROM_ONE: &str = "set -g base-index 1\nset -g pane-base-index 1\n";

fn at_work(world: &World, name: &str) {
    world.sling(name, WORK, &[]);
    world.await_mark(name);
}

#[test]
fn a_command_keeps_running_beside_its_output_and_a_shell() {
    let desk = Desk::scripted();
    desk.write("../home/.tmux.conf", COUNTING_FROM_ONE);
    at_work(&desk, "ada");
    let session = desk.attach("ada");
    desk.mark("go");
    desk.until_shown(&session, "later");
    assert!(desk.screen(&session).contains("[2Jwork"), "output cannot drive the terminal");
    desk.mark("end");
    desk.wait(0);
    assert_eq!((desk.turns("ada"), &desk.agent("ada")["tmux"]), (1, &session.as_str().into()));

    desk.type_line(&session, "echo mine > b.txt; echo wrote-$((1 + 1))");
    desk.until_shown(&session, "wrote-2");
    desk.sw(["detach", "ada"]).ok();
    assert_eq!((desk.sessions(), desk.agent("ada")["tmux"].is_null()), (vec![], true));
    desk.wait(0);
    assert_eq!(desk.git(["diff", "--name-only", "trunk", "sw/ada"]), "a.txt\nb.txt");
    desk.sw(["detach", "ada"]).ok().says("was not in tmux");
}

#[test]
fn a_node_with_no_lane_is_shown_while_it_runs() {
    let desk = Desk::scripted();
    desk.script("any", "mark begun; await go; echo later; await end");
    crate::graphs::run(&desk, "nodes: [{id: look, prompt: Look.}]", &["--detach"]).ok();
    desk.await_mark("begun");
    let session = desk.attach(&crate::graphs::name_of(&desk, "r-1:look"));
    desk.mark("go");
    desk.until_shown(&session, "later");
    desk.mark("end");
    crate::graphs::wait(&desk, "r-1", 0);
}

#[test]
fn attaching_does_not_run_a_failed_command_node_again() {
    let desk = Desk::scripted();
    let graph = r#"
on_fail: continue
nodes:
  - {id: here, type: command, run: 'echo ran >> "$WORLD/marks/ran"; false'}
  - {id: apart, type: command, worktree: w, run: 'echo ran >> "$WORLD/marks/ran"; false'}
"#;
    crate::graphs::run(&desk, graph, &[]).exits(1);
    desk.sw(["attach", "r-1:here"]).fails("neither a worktree nor a conversation");
    desk.sw(["attach", "r-1:apart"]).ok();
    crate::graphs::wait(&desk, "r-1", 1);
    assert_eq!(desk.read("../marks/ran"), "ran\nran\n");
}

#[test]
fn the_session_of_a_command_goes_away_when_it_lands() {
    let desk = Desk::scripted();
    desk.write("../home/.tmux.conf", "set -g destroy-unattached on\nset -g remain-on-exit on\nset -g base-index 1\n");
    desk.sling("ada", "await go; echo a > a.txt", &["--tmux", "--land"]);
    desk.until_shown(&desk.await_session("ada"), "The output of ada");
    desk.mark("go");
    desk.wait(0);
    desk.until("the session has gone", || desk.sessions().is_empty());
    desk.sw(["attach", "ada"]).fails("has landed");
}

#[test]
fn a_name_never_stands_for_a_longer_one_or_for_another_repository() {
    let desk = Desk::scripted();
    desk.write("../home/.tmux.conf", COUNTING_FROM_ONE);
    let mut twin = World::new();
    twin.set("TMUX_TMPDIR", desk.root.join("tmp"));
    at_work(&desk, "api");
    at_work(&desk, "api-2");
    at_work(&twin, "api");
    let (api, api_2) = (desk.attach("api"), desk.attach("api-2"));
    let of_twin = twin.sw(["attach", "api", "--json"]).json()["tmux"].as_str().unwrap().to_owned();
    let of_user = format!("{api}-notes");
    desk.tmux(["new-session", "-d", "-s", &of_user, "sleep", "600"]);

    desk.tmux(["kill-session", "-t", &format!("={api}")]);
    desk.until("its session is no longer reported", || desk.agent("api")["tmux"].is_null());
    desk.sw(["stop", "api"]).ok();
    assert_eq!(desk.agent("api-2")["tmux"], api_2);
    desk.sw(["stop", "api-2"]).ok();
    desk.sw(["coordinator", "stop"]).ok();
    assert_eq!(desk.sessions().into_iter().collect::<std::collections::BTreeSet<_>>(), [of_twin, of_user].into());
    assert!(is_running(&twin.agent("api")["pid"].to_string()));

    assert_eq!(desk.attach("api"), api, "a stopped task is taken up again");
    desk.until("it runs again", || desk.turns("api") == 2);
}

#[test]
fn in_a_terminal_attach_becomes_a_client_and_inside_tmux_it_moves_the_client() {
    let desk = Desk::scripted();
    at_work(&desk, "ada");
    let session = desk.attach("ada");
    desk.open_terminal("ada", &session);
    desk.tmux(["new-session", "-d", "-s", "mine", "sh", "-i"]);
    desk.tmux(["switch-client", "-t", "=mine"]);
    assert_eq!(desk.watched(), "mine");
    desk.type_line("mine", "sw attach ada; echo status-$?");
    desk.until_shown("mine", "status-0");
    assert_eq!(desk.watched(), session);
    desk.tmux(["new-session", "-d", "-s", "newer", "sh", "-i"]);
    desk.sw(["detach", "ada"]).ok();
    assert_eq!(desk.watched(), "mine", "it goes back to where it came from");
}

#[test]
fn folders_with_tmux_syntax_in_their_names_stay_folders() {
    let mut desk = Desk::scripted();
    let data = desk.root.join("#{pid} #(touch x);");
    desk.set("XDG_DATA_HOME", data);
    at_work(&desk, "ada");
    let session = desk.attach("ada");
    desk.type_line(&session, "git branch --show-current | tr a-z A-Z");
    desk.until_shown(&session, "SW/ADA");
}

#[test]
fn a_task_that_cannot_start_yet_is_not_attached() {
    let desk = Desk::scripted();
    at_work(&desk, "ada");
    desk.sling("bob", "true", &["--after", "ada"]);
    desk.sw(["attach", "bob"]).fails("waits for t-1");
    desk.run(desk.command(SW).args(["attach", "ada"]).env("SW_AGENT", "bob")).fails("for a person");
    assert_eq!(desk.sessions(), [""; 0]);
}

#[test]
fn all_but_attaching_works_without_tmux() {
    let mut desk = Desk::scripted();
    let bin = desk.root.join("bin");
    std::fs::create_dir(&bin).unwrap();
    for program in ["git", "sh", "cat", "wc", "sleep"] {
        std::os::unix::fs::symlink(which::which(program).unwrap(), bin.join(program)).unwrap();
    }
    desk.set("PATH", bin);
    desk.sw(["sling", "a task", "--tmux"]).fails("tmux is not installed");
    at_work(&desk, "ada");
    desk.sw(["attach", "ada"]).fails("tmux is not installed");
    desk.sw(["detach", "ada"]).ok();
    desk.sw(["stop", "ada"]).ok();
    desk.sling("bob", "echo b > b.txt", &[]);
    desk.sw(["wait", "bob"]).ok();
}

#[test]
fn looking_at_a_finished_node_starts_no_new_round() {
    let world = Desk::scripted();
    let graph = "nodes:\n  - {id: build, capability: builder, worktree: w, prompt: Build}\n  - {id: ok, type: gate, depends_on: [build]}";
    crate::graphs::run(world.script("any", "echo $TURN > a.txt"), graph, &[]).exits(3);
    world.sw(["attach", "build"]).ok();
    world.sw(["detach", "build"]).ok();
    world.wait(3);
    assert_eq!(world.task("build")["turns"].as_array().unwrap().len(), 1);
}
