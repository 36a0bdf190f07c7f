//! The real Claude Code CLI as a worker.

use crate::support::World;
use crate::support::model::{MockModel, Step};

#[test]
fn mail_reaches_a_worker_after_its_current_tool_call() {
    let model = MockModel::start();
    let world = World::with_claude(&model);
    let busy = r#"touch "$WORLD/marks/busy"; until [ -e "$WORLD/marks/sent" ]; do sleep 0.02; done"#;
    model.agent(
        "ada",
        [Step::shell(busy), Step::write("a.txt", "a\n"), Step::shell("sw done --summary wrote"), Step::say("bye")],
    );
    world
        .commit("secret.txt", "the file's own words")
        .sw(["sling", "write a file, and see @secret.txt", "--name", "ada"])
        .ok();
    world.await_mark("busy");
    world.sw(["mail", "send", "--to", "ada", "--subject", "Hint", "--body", "use tabs"]).ok();
    world.mark("sent");
    world.wait(0);

    let requests: Vec<String> = model.requests_of("ada").iter().map(|request| request.text()).collect();
    assert_eq!(requests.iter().map(|text| text.matches("| use tabs").count()).collect::<Vec<_>>(), [0, 1, 1, 1]);
    assert!(!requests[0].contains("the file's own words"));
    assert_eq!(world.git(["diff", "--name-only", "trunk", "sw/ada"]), "a.txt");
    let task = world.task("ada");
    assert_eq!((task["turns"].as_array().unwrap().len(), &task["usage"]["output_tokens"]), (1, &400.into()));
    assert!(task["usage"]["usd"].as_f64().unwrap() > 0.0);
}
