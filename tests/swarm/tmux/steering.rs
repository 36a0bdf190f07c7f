//! A person takes the real Claude Code over, and hands it back.

use super::{Desk, PAUSE, is_running, last_request};
use crate::support::model::{MockModel, Step};

const BUSY: &str = r#"echo $$ > "$WORLD/marks/shell"; touch "$WORLD/marks/busy"; sleep 600"#;

fn finish() -> [Step; 2] {
    [Step::shell("echo b > b.txt; sw done --summary finished"), Step::say("bye")]
}

/// Returns the session of `ada`, who was in the middle of a command.
fn take_over(desk: &Desk, model: &MockModel, options: &[&str]) -> String {
    model.agent("ada", [Step::shell(BUSY)]);
    desk.sw(["sling", "the headless part", "--name", "ada"].into_iter().chain(options.iter().copied())).ok();
    desk.await_mark("busy");
    desk.attach("ada")
}

#[test]
fn a_worker_goes_from_headless_to_steered_to_landed_in_one_conversation() {
    let model = MockModel::start();
    let desk = Desk::with_claude(&model);
    let session = take_over(&desk, &model, &["--land"]);
    assert!(!is_running(&desk.read("../marks/shell")), "the headless process is gone before the other starts");
    assert_eq!(desk.attach("ada"), session);
    desk.expect("ada", "running", "sw detach ada");
    assert_eq!(model.requests_of("ada").len(), 1, "the person has the first word");

    model.agent("ada", [Step::shell("git stash"), Step::write("a.txt", "a\n"), Step::say("as you wish")]);
    desk.type_line(&session, "the typed part");
    desk.until_logged("as you wish");
    assert!(desk.log().contains("refused `git stash`"));

    model.agent("ada", finish());
    desk.sw(["detach", "ada"]).ok();
    assert_eq!((desk.sessions(), desk.agent("ada")["tmux"].is_null()), (vec![], true));
    desk.wait(0);
    desk.expect("ada", "landed", "");
    assert_eq!(desk.git(["ls-tree", "--name-only", "trunk"]), "README.md\na.txt\nb.txt");

    let last = last_request(&model, "ada");
    let places =
        ["the headless part", "the typed part", "has handed you back"].map(|part| last.find(part).expect(part));
    assert!(places.is_sorted());
    let log = desk.log();
    assert!(!log.contains("took you") && !log.contains("handed you"), "these words are for the agent: {log}");
    let task = desk.task("ada");
    assert_eq!((&task["usage"]["output_tokens"], &task["worker"]["restarts"]), (&600.into(), &0.into()));
    // Three answers in tmux and two afterwards, all priced by Claude Code itself.
    let turns = desk.sw(["costs", "--by", "turn", "--json"]).json();
    let usd = |turn: usize| turns["rows"][turn]["usd"].as_f64().unwrap();
    assert!((usd(1) / usd(2) - 1.5).abs() < 1e-6, "{turns}");
}

#[test]
fn mail_leaves_a_half_typed_line_alone_and_arrives_in_copy_mode() {
    let model = MockModel::start();
    let desk = Desk::with_claude(&model);
    let session = take_over(&desk, &model, &[]);
    model.agent("ada", [Step::say("read the first"), Step::say("read the second"), Step::say("read the draft")]);
    desk.draft(&session, "half a sen");
    desk.sw(["nudge", "ada", "first letter"]).ok();
    desk.until_logged("read the first");
    desk.tmux(["copy-mode", "-t", &session]);
    desk.sw(["nudge", "ada", "second letter"]).ok();
    desk.until_logged("read the second");
    let request = last_request(&model, "ada");
    assert_eq!(
        ["| first letter", "| second letter", "half a sen"].map(|text| request.matches(text).count()),
        [1, 1, 0]
    );

    desk.tmux(["send-keys", "-t", &session, "-X", "cancel"]);
    desk.type_line(&session, "tence");
    desk.until_logged("read the draft");
    assert!(last_request(&model, "ada").contains("half a sentence"));
}

#[test]
fn mail_that_cannot_reach_the_cli_stays_unread_and_outlives_a_killed_server() {
    let model = MockModel::start();
    let desk = Desk::with_claude(&model);
    take_over(&desk, &model, &[]);
    desk.sh(&format!("kill -9 $(pgrep -P {} -f 'pane sleep')", desk.agent("ada")["pid"])).ok();
    desk.sw(["nudge", "ada", "a letter"]).ok();
    assert_eq!(desk.sw(["mail", "list", "--unread", "--json"]).json()["messages"][0]["body"], "a letter");

    model.agent("ada", finish());
    desk.tmux(["kill-server"]);
    desk.wait(0);
    assert!(desk.log().contains("tmux session was killed"));
    assert_eq!(last_request(&model, "ada").matches("| a letter").count(), 1);
}

#[test]
fn quitting_goes_on_headless_with_the_conversation_that_was_open_last() {
    let model = MockModel::start();
    let desk = Desk::with_claude(&model);
    let session = take_over(&desk, &model, &[]);
    model.agent("ada", [Step::say("a clean slate")]);
    desk.type_line(&session, "/clear");
    desk.until("the screen is cleared", || !desk.screen(&session).contains("the headless part"));
    desk.type_line(&session, "after the clearing");
    desk.until_logged("a clean slate");

    model.agent("ada", finish());
    desk.type_line(&session, "/exit");
    desk.wait(0);
    let last = last_request(&model, "ada");
    assert!(last.contains("after the clearing") && last.contains("the headless part") && !last.contains("sleep 600"));
}

#[test]
fn a_done_task_reopens_and_a_look_at_it_calls_no_model() {
    let model = MockModel::start();
    let desk = Desk::with_claude(&model);
    model.agent("ada", finish());
    desk.sw(["sling", "write a file", "--name", "ada"]).ok();
    desk.wait(0);
    let session = desk.attach("ada");
    desk.until_shown(&session, "bye");
    desk.sw(["detach", "ada"]).ok();
    desk.wait(0);
    assert_eq!(model.requests_of("ada").len(), 2);

    let session = desk.attach("ada");
    model.agent("ada", [Step::shell(format!("echo c > c.txt; sw done; {PAUSE}")), Step::say("added")]);
    desk.type_line(&session, "one more file");
    desk.await_mark("busy");
    desk.expect("ada", "running", "steering");
    // Handed back between its claim and its last words, it gets to say them.
    std::thread::scope(|scope| {
        scope.spawn(|| _ = desk.sw(["detach", "ada"]).ok());
        desk.until("nobody steers it", || desk.task("ada")["reason"].is_null());
        desk.mark("go");
    });
    desk.wait(0);
    assert_eq!(desk.git(["diff", "--name-only", "trunk", "sw/ada"]), "b.txt\nc.txt");
    assert_eq!(model.requests_of("ada").len(), 4);
}

#[test]
fn a_landed_task_reopens_in_another_worktree_with_its_conversation_and_its_costs() {
    let model = MockModel::start();
    let desk = Desk::with_claude(&model);
    model.agent("ada", finish());
    desk.sw(["sling", "write a file", "--name", "ada", "--land"]).ok();
    desk.wait(0);
    model.agent("bob", [Step::shell(BUSY)]);
    desk.sw(["sling", "take its worktree", "--name", "bob"]).ok();
    desk.await_mark("busy");

    let session = desk.attach("ada");
    model.agent("ada", [Step::say("I remember")]);
    desk.type_line(&session, "what did you do?");
    desk.until_logged("I remember");
    let last = last_request(&model, "ada");
    assert!(last.contains("--summary finished") && last.contains("Your worktree is now"));
    desk.sw(["stop", "ada"]).ok();
    assert_eq!(desk.task("ada")["usage"]["output_tokens"], 300);
}

#[test]
fn news_that_no_prompt_brought_in_tmux_is_told_afterwards() {
    let model = MockModel::start();
    let desk = Desk::with_claude(&model);
    model.agent("ada", [Step::shell(BUSY)].into_iter().chain(finish()));
    desk.sw(["sling", "write a file", "--name", "ada"]).ok();
    desk.await_mark("busy");
    desk.sw(["stop", "ada"]).ok();
    std::fs::remove_dir_all(desk.sw(["path", "ada"]).text()).unwrap();
    desk.attach("ada");
    desk.sw(["detach", "ada"]).ok();
    desk.wait(0);
    assert!(last_request(&model, "ada").contains("Your worktree is now"));
}

#[test]
fn a_worker_can_be_taken_before_it_has_started_and_gets_mail_after_escape_and_ctrl_z() {
    let model = MockModel::start();
    let desk = Desk::with_claude(&model);
    model.agent("ada", [Step::shell(BUSY).persistent()]);
    desk.config("worktree: {setup: 'until [ -e \"$WORLD/marks/go\" ]; do sleep 0.02; done'}");
    desk.sw(["sling", "the first words", "--name", "ada"]).ok();
    desk.until("there is a turn to cut short", || desk.task("ada")["turns"][0].is_object());
    let session = std::thread::scope(|scope| {
        let attaching = scope.spawn(|| desk.attach("ada"));
        desk.until("the first turn is cut short", || desk.task("ada")["turns"][0]["outcome"].is_object());
        desk.mark("go");
        attaching.join().unwrap()
    });
    desk.await_mark("busy");
    assert!(last_request(&model, "ada").contains("the first words"));
    model.clear("ada");
    model.agent("ada", [Step::say("read it"), Step::say("still here")]);
    desk.press(&session, "Escape");
    desk.until_shown(&session, "Interrupted");
    desk.sw(["nudge", "ada", "a letter"]).ok();
    desk.until_logged("read it");
    desk.press(&session, "C-z");
    desk.until("it has the terminal again", || {
        desk.press(&session, "x");
        desk.screen(&session).lines().any(|line| line.starts_with('❯') && line.contains('x'))
    });
    desk.press(&session, "Enter");
    desk.until_logged("still here");
}

#[test]
fn the_watchdog_leaves_a_steered_worker_alone() {
    let model = MockModel::start();
    let desk = Desk::with_claude(&model);
    let session = take_over(&desk, &model, &[]);
    let failing = std::iter::repeat_n(Step::shell("false"), 9);
    model.agent("ada", failing.chain([Step::say("it keeps failing")]));
    desk.type_line(&session, "try it nine times");
    desk.until_logged("it keeps failing");
    assert!(!desk.log().contains("watchdog"));
    assert_eq!(desk.agent("ada")["tmux"], session);
}

#[test]
fn a_killed_runner_takes_its_pane_along_and_the_session_comes_back() {
    let model = MockModel::start();
    let desk = Desk::with_claude(&model);
    take_over(&desk, &model, &[]);
    let first = desk.agent("ada")["pid"].clone();
    desk.sh(&format!("kill -9 $(pgrep -P {} -f 'internal runner')", desk.status()["coordinator"]["pid"])).ok();
    desk.until("it is in tmux again", || {
        let agent = desk.agent("ada");
        agent["tmux"].is_string() && agent["pid"] != first
    });
    assert!(!is_running(&first.to_string()));
    desk.sw(["stop", "ada"]).ok();
    assert_eq!(desk.sessions(), [""; 0]);
}
