//! The agent behind `sw coordinator send`, `ask` and `output`.

use serde_json::json;

use crate::support::World;
use crate::support::model::{MockModel, Step};

#[test]
fn it_starts_at_the_first_message_and_its_last_words_are_its_answer() {
    let world = World::new();
    world.script("coordinator", "echo \"answer $TURN\"").sw(["coordinator", "start"]).ok();
    world.sw(["coordinator", "output"]).ok().says("nothing yet");
    world.sw(["coordinator", "send", " "]).fails("empty");
    world.sh("SW_AGENT=ada sw coordinator send hello").fails("for a person");
    world.wait(0);
    assert_eq!(world.status()["agents"], json!([]));

    assert_eq!(world.sw(["coordinator", "ask", "what is this?"]).text(), "answer 1");
    assert!(world.input("coordinator", 1).contains("| what is this?"));
    world.sw(["coordinator", "send", "tidy up"]).ok();
    world.wait(0);
    world.sw(["coordinator", "output"]).ok().says("answer 1").says("answer 2");
    assert!(world.agent("coordinator")["pid"].is_null());
}

#[test]
fn idle_agents_start_no_process_even_when_the_daemon_restarts() {
    let world = World::new();
    world.config("watchdog: {monitor: true, stall_after: 1s}").script("coordinator", "echo hello");
    world.sw(["coordinator", "ask", "are you there?"]).ok();
    world.sling("lee", "sw mail wait", &["--capability", "lead"]);
    world.wait(3);
    world.sw(["coordinator", "stop"]).ok();
    world.sw(["coordinator", "start"]).ok();
    world.wait(3);
    assert_eq!(["coordinator", "lee", "monitor"].map(|name| world.turns(name)), [1, 1, 0]);
}

#[test]
fn ask_fails_when_no_answer_can_come() {
    let world = World::new();
    world.config("watchdog: {restarts: 0}").script("coordinator", "echo 'no licence' >&2; exit 7");
    world.sw(["coordinator", "ask", "hello?"]).fails("gave no answer").says("no licence");
    world.script("coordinator", "echo back");
    assert_eq!(world.sw(["coordinator", "ask", "and now?"]).text(), "back");
}

#[test]
fn send_answers_its_question_and_a_question_leaves_landing_as_it_was_chosen() {
    let world = World::new();
    let coordinator = r#"case $TURN in
        1) sw mail ask --body "Which file?" ;;
        2) mark thinking; await asked; sw sling "write a" --name ada ;;
        *) echo "on it" ;;
        esac"#;
    world.script("coordinator", coordinator).script("ada", "echo a > a.txt");
    world.sw(["coordinator", "send", "write a file"]).ok();
    world.wait(3).says("Which file?");
    world.sw(["coordinator", "send", "--land", "a.txt"]).ok();
    assert_eq!(world.status()["needs_you"], json!([]));
    world.await_mark("thinking");
    world.sw(["coordinator", "ask", "how is it going?", "--timeout", "0"]).exits(124);
    world.mark("asked");
    world.wait(0);
    assert_eq!(world.git(["show", "trunk:a.txt"]), "a");
}

#[test]
fn the_daemon_can_exit_when_all_work_is_done_and_says_so() {
    let world = World::new();
    world.script("coordinator", "if [ $TURN = 1 ]; then sw sling 'write a' --name ada; fi; echo \"turn $TURN\"");
    world.script("ada", "await go; echo a > a.txt").sw(["coordinator", "start", "--exit-when-done"]).ok();
    world.sw(["coordinator", "send", "write a file"]).ok();
    world.until_state("coordinator", "waiting");
    world.mark("go");
    world.until("the daemon exits", || world.status()["coordinator"].is_null());

    world.sw(["coordinator", "status"]).ok().says("all work is done");
    assert!(world.input("coordinator", 2).contains("waits for the user's `sw merge t-2`"));
    assert_eq!(world.sw(["coordinator", "ask", "anything else?"]).text(), "turn 3");
}

#[test]
fn a_question_that_comes_as_claude_finishes_does_not_replace_the_answer_before_it() {
    let model = MockModel::start();
    let world = World::with_claude(&model);
    let mut second = world.command("sh");
    second.args(["-c", "sw coordinator ask 'the second?' --timeout 0"]);
    let second = std::sync::Mutex::new(second);
    let interrupted = Step::computed(move |_| {
        second.lock().unwrap().output().unwrap();
        Step::say("the first answer")
    });
    model.agent("coordinator", [interrupted, Step::say("the second answer")]);

    assert_eq!(world.sw(["coordinator", "ask", "the first?"]).text(), "the first answer");
    world.wait(0);
    assert_eq!(world.mail(&["list", "--thread", "2"])[1]["body"], "the second answer");
}

#[test]
fn with_claude_a_goal_goes_through_a_lead_two_builders_and_a_reviewer_and_lands() {
    let model = MockModel::start();
    let world = World::with_claude(&model);
    world.config("gates: ['! grep -r BUG --include=*.txt .']");
    let until = |mark: &str| format!(r#"until [ -e "$WORLD/marks/{mark}" ]; do sleep 0.02; done"#);
    let delegate = Step::shell("sw sling 'greet in two languages' -c lead --name lee");
    let report = |request: &crate::support::model::Request| {
        Step::say(if request.text().contains("landed on trunk") { "It has landed." } else { "It has not." })
    };
    model.agent("coordinator", [delegate, Step::say("A lead has it."), Step::computed(report)]);
    let split = "sw sling 'greet in English' --name ada --files en.txt && sw sling 'greet in French' --name bob --files fr.txt \
                 && sw sling 'review the greetings' -c reviewer --name rex --after ada,bob";
    // The lead is woken an unknown number of times, so it decides from what it has heard.
    let decide = Step::computed(|request| {
        let text = request.text();
        let has_heard_all = ["from ada (worker_done", "from bob (worker_done", "| PASS hello bonjour"]
            .iter()
            .all(|news| text.contains(news));
        if has_heard_all && !text.contains("Recorded. End your turn") {
            Step::shell("sw done --summary greeted")
        } else {
            Step::say("Waiting.")
        }
    });
    model.agent("lee", [Step::shell(split), decide.persistent()]);
    let obey = Step::computed(|request| {
        Step::write("en.txt", if request.text().contains("| say hello") { "hello\n" } else { "BUG\n" })
    });
    let busy = Step::shell(format!(r#"touch "$WORLD/marks/busy"; {}"#, until("sent")));
    model.agent("ada", [busy, obey, Step::shell("sw done")]);
    model.agent("bob", [Step::write("fr.txt", "bonjour\n"), Step::shell("sw done")]);
    model.agent("rex", [Step::shell(r#"sw done --summary "PASS $(cat en.txt fr.txt | xargs)""#)]);

    world.sw(["coordinator", "send", "--land", "add greetings"]).ok();
    world.await_mark("busy");
    world.sw(["mail", "send", "--to", "ada", "--body", "say hello"]).ok();
    world.mark("sent");
    world.wait(0);

    assert_eq!([world.read("en.txt"), world.read("fr.txt")], ["hello\n", "bonjour\n"]);
    assert_eq!(world.git(["ls-tree", "--name-only", "trunk"]), "README.md\nen.txt\nfr.txt");
    assert_eq!(
        ["lee", "ada", "bob", "rex"].map(|name| world.task(name)["state"].clone()),
        ["landed", "landed", "landed", "done"]
    );
    assert_eq!(world.task("ada")["turns"].as_array().unwrap().len(), 1);
    world.sw(["coordinator", "output"]).ok().says("A lead has it.").says("It has landed.");
}
