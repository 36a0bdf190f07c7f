//! The review panel and its domain packs.

use serde_json::{Value, json};

use crate::graphs::{input, states, turns, wait};
use crate::support::World;
use crate::support::model::{MockModel, Step};
use crate::support::world::kill_9;

const LENSES: [&str; 8] =
    ["logic", "structure", "dependencies", "semantics", "pragmatics", "evolution", "coverage", "conciseness"];

/// `find SEVERITY FILE LINE` makes a finding, and `reply` gives some. What `cases` does not match finds nothing.
fn panel(cases: &str) -> World {
    let world = World::new();
    let prelude = r#"
find() { printf '{"severity": "%s", "file": "%s", "line": %s, "problem": "Fault at %s:%s.", "fix": "Mend it."}' $1 $2 $3 $2 $3; }
reply() { printf 'Done.\n```json\n{"summary": "Looked on %s.", "findings": [%s]}\n```\n' "${ON:-script}" "$1"; }"#;
    world.script("any", &format!("{prelude}\ncase $SW_AGENT in\n{cases}\n*) reply;;\nesac"));
    world
}

fn column(list: &Value, key: &str) -> String {
    list.as_array().unwrap().iter().map(|item| item[key].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

#[test]
fn all_eight_review_a_branch_and_bad_citations_and_failed_lenses_are_shown() {
    let world = panel(
        r#"*logic*) grep -q two new.txt; reply "$(find minor new.txt 2), $(find blocker new.txt 3), $(find minor README.md 1)";;
        *structure*) reply "$(find blocker ghost.txt 1)";;
        *semantics*) echo 'Looks good to me';;
        *coverage*) reply "$(find major new.txt 1)";;
        *synthesis*) echo '{"summary": "It serves.", "dismissed": [{"finding": "coverage-1", "why": "It is tested."}]}';;"#,
    );
    let other = format!("[env, ON=other, sh, {:?}]", world.root.join("agent.sh"));
    world.config(&format!(
        "runtimes: {{other: {{command: {other}}}}}\ncapabilities: {{lens-evolution: {{runtime: other}}}}"
    ));
    world
        .sh("git checkout -qb topic && printf 'one\\ntwo\\n' > new.txt && git add new.txt && git rm -q README.md")
        .ok();
    world.sh("git commit -qm 'Count to two' && git checkout -q trunk").ok();

    let report = world.sw(["review", "topic", "--domain", "software-engineering", "--json"]).json();
    assert_eq!(column(&report["lenses"], "lens"), LENSES.join(" "));
    assert_eq!(
        column(&report["lenses"], "state"),
        "reported missing reported missing reported reported reported reported"
    );
    assert_eq!(
        (column(&report["findings"], "id"), &report["verdict"]),
        ("logic-1 logic-3".into(), &json!("incomplete"))
    );
    let prompt = input(&world, "r-1:panel/logic/look", 1);
    assert!(["Count to two", "+two", "fails half-way leaves"].iter().all(|text| prompt.contains(text)), "{prompt}");
    assert!(!prompt.contains("Imports follow") && turns(&world, "r-1:panel/structure/look") == 3);
    let shown = world.sw(["review", "r-1", "--gate"]).exits(1).says("6 of 8 lenses").says("structure is MISSING");
    shown.says("`new.txt` has only 2 lines").says("It is tested.").says("evolution: Looked on other.");
    assert!(!world.sw(["status"]).says("report-").says("structure-look").says("17 others").stdout.contains("logic"));
    assert_eq!(world.wait(0).says("report-").stdout.lines().count(), 3);
    world.sw([]).says("So far: 3 tasks finished.");
    world.sw(["review", "r-1", "--gate", "--fail-on", "minor"]).fails("keeps the options");
    assert_eq!(world.sw(["review", "r-1", "--quiet"]).ok().says("6 of 8 lenses").stderr, "");
    world.sw(["review", "r-1", "--lens", "logic"]).fails("keeps the options");
    assert_eq!(world.sw(["clean", "--json"]).json()["removed"].as_array().unwrap().len(), 1);
    assert_eq!(world.git(["branch", "--format=%(refname:short)"]), "topic\ntrunk");
}

#[test]
fn a_panel_with_no_results_fails_and_bad_requests_start_nothing() {
    let world = panel("*look*) sw fail 'no idea';;");
    world.sw(["review", "nosuch"]).fails("is not a task, a branch");
    world.sw(["review", "../home"]).fails("is not a task, a branch");
    world.sw(["review", "trunk"]).fails("no changes to review");
    world.sw(["review", "-"]).fails("no changed line");
    world.sw(["review", ".", "--domain", "software"]).fails("did you mean `software-engineering`");
    world.sw(["review", ".", "--lens", "logic,coverage", "--ask", "why?"]).fails("one lens");
    world.sw(["review", ".", "--lens", "logic,coverage"]).fails("r-1 has no review result").says("logic is missing");
    assert_eq!(turns(&world, "r-1:panel/synthesis"), 0);
}

#[test]
fn one_lens_answers_a_question_about_a_diff_that_is_not_applied() {
    let world = panel(
        r#"*logic*) reply "$(find major b.txt 2)" | sw internal panel check -
            both="$(find major b.txt 2), $(find major b.txt 3)"
            reply "$both" | sw internal panel check - 2>&1 | grep -q 'would be rejected: logic-2'; reply "$both";;"#,
    );
    world.write("../x.patch", "--- /dev/null\r\n+++ b/b.txt\r\n@@ -0,0 +1,2 @@\r\n+a\r\n+b\r\n");
    let report = world.sw(["review", "../x.patch", "--lens", "logic", "--ask", "Is b after a?", "--json"]).json();
    assert_eq!((column(&report["findings"], "id"), &report["verdict"]), ("logic-1".into(), &json!("changes-needed")));
    assert!(input(&world, "r-1:panel/logic/look", 1).contains("Is b after a?"));
    assert!(!states(&world, "r-1").contains("synthesis") && !states(&world, "r-1").contains("coverage"));
}

#[test]
fn the_lenses_concerned_deliberate_by_mail() {
    let world = panel(
        r#"*synthesis*) case $TURN in
            1) sw sling 'Keep the README?' --capability lens-conciseness --name less; sw mail wait;;
            2) grep -q 'I hold' "$INPUT"; sw mail send --to less --type assign --body 'Newcomers need it.'; sw mail wait;;
            3) grep -q 'I yield' "$INPUT"; echo '{"summary": "Keep.", "contested": [{"point": "The README.", "outcome": "It stays."}]}';;
          esac;;
        less) if grep -q 'Newcomers need it' "$INPUT"; then echo 'I yield'; else echo 'I hold'; fi;;"#,
    );
    world.sw(["review", "README.md", "--lens", "coverage,conciseness", "--gate"]).ok().says("Outcome: It stays.");
    assert_eq!(world.turns("less"), 2);
}

const UNTIL_FIXED: &str = r#"build*|ada) if grep -q 'Fault at a.txt:1' "$INPUT"; then echo fixed; else echo wrong; fi > a.txt;;
    *logic*) if grep -q wrong a.txt; then reply "$(find major a.txt 1)"; else reply "$(find minor README.md 1)"; fi;;
    *evolution*) if [ -e "$WORLD/marks/broken" ]; then exit 1; else reply; fi;;"#;

#[test]
fn as_a_gate_it_sends_a_tasks_findings_back() {
    let world = panel(UNTIL_FIXED);
    world.sw(["sling", "write a file", "--name", "ada"]).ok();
    world.wait(0);
    world.sw(["review", "ada", "--lens", "logic"]).ok();
    kill_9(&world.status()["coordinator"]["pid"]);
    world.until("the coordinator has gone", || world.status()["coordinator"].is_null());
    world.sh("sw review r-1 --gate && sw merge ada").exits(1).says("gone back to ada");
    assert!(!world.status()["coordinator"].is_null(), "nobody would give ada its turn");
    world.wait(0);
    world.sh("sw review ada --lens logic --gate && sw merge ada").ok();
    assert_eq!(world.read("a.txt"), "fixed\n");
}

#[test]
fn panel_loop_lands_only_what_a_whole_panel_has_passed() {
    let world = panel(UNTIL_FIXED);
    world.config("watchdog: {restarts: 0}").mark("broken");
    world.sw(["sling", "write a file", "--workflow", "panel-loop", "--land"]).ok();
    let ended = wait(&world, "r-1", 1).says("did not pass: Missing: evolution").says("`sw rewind r-1` tries again");
    assert!(!ended.says("`sw rewind r-1:panel/evolution/look` tries again").stdout.contains("sw sling"));
    world.wait(1).says("`sw rewind r-1` tries again");
    world.sh("SW_AGENT=build-1 sw review r-1").ok().says("evolution is MISSING");
    assert!(turns(&world, "r-1:build") == 2 && !world.repo.join("a.txt").exists());
    world.sh("rm ../marks/broken && sw rewind r-1").ok();
    wait(&world, "r-1", 0);
    assert_eq!(world.read("a.txt"), "fixed\n");
}

#[test]
fn a_pack_is_drafted_confirmed_promoted_and_taught() {
    let world = panel(&format!(
        r"draft*) printf '## %s\n- Hives need %s.\n' {};;",
        LENSES.map(|it| format!("{it} {it}")).join(" ")
    ));
    world.sw(["packs", "draft", "../up", "x"]).fails("cannot be a domain's name");
    world.sw(["packs", "draft", "bees", "Keeping bees"]).ok();
    world.sw(["review", ".", "--domain", "bees"]).fails("is a draft");
    world.sw(["packs", "promote", "bees"]).fails("8 unconfirmed lines");
    let draft = ".sw/packs/drafts/bees.md";
    world.write(draft, &world.read(draft).replace("(unconfirmed) ", "").replace('\n', "\r\n"));
    world.sw(["review", ".", "--domain", "bees"]).fails("is a draft");
    world.sh("SW_AGENT=ada sw packs promote bees").fails("for a person");
    world.sw(["packs", "promote", "bees"]).ok();

    world
        .sh("sw notes add 'One queen a hive' --domain bees --role lens-logic; sw notes add 'Smoke' --domain bees")
        .ok();
    let before = world.read(".sw/packs/bees.md");
    world.sw(["packs", "feedback", "bees"]).ok().says("n-1  logic").says("n-2  coverage");
    world.sh("SW_AGENT=ada sw packs feedback bees --accept n-1").fails("for a person");
    assert_eq!(world.read(".sw/packs/bees.md"), before);
    world.sw(["packs", "feedback", "bees", "--accept", "n-1"]).ok();
    assert!(!world.sw(["packs", "feedback", "bees"]).text().contains("n-1"));
    world.sw(["review", ".", "--domain", "bees", "--lens", "logic"]).ok();
    assert!(input(&world, "r-2:panel/logic/look", 1).contains("- Hives need logic.\n- One queen a hive\n"));
}

#[test]
fn on_claude_code_no_lens_sees_anothers_findings_even_when_it_starts_later() {
    let model = MockModel::start();
    let world = World::with_claude(&model);
    let done = |reply: Value| Step::shell(format!("sw done --summary - <<'END'\n```json\n{reply}\n```\nEND"));
    let lenses = ["logic", "semantics", "coverage"];
    for lens in lenses {
        let problem = format!("README secret-of-{lens}");
        let finding =
            json!({ "severity": "minor", "file": "README.md", "line": 1, "problem": problem, "fix": "Mend." });
        let note = Step::shell(format!("sw notes add '{problem}' --kind guardrail"));
        model.script(
            &format!("You are the {lens} lens"),
            [note, done(json!({ "summary": "Read.", "findings": [finding] }))],
        );
    }
    model.script("You chair a review panel", [done(json!({ "summary": "Fit for its purpose." }))]);
    world.config("max_workers: 1").sh("sw notes add 'An earlier lesson' --role lens-coverage").ok();
    world
        .sw(["review", "README.md", "--lens", &lenses.join(","), "--gate"])
        .ok()
        .says("3 of 3")
        .says("Fit for its purpose.");

    let first = |key: &str| model.requests_of(key)[0].text();
    for lens in lenses {
        let request = first(&format!("You are the {lens} lens"));
        assert!(!request.contains("secret-of-") && request.contains("An earlier lesson") == (lens == "coverage"));
        assert!(first("You chair a review panel").contains(&format!("secret-of-{lens}")));
    }
    world.sw(["notes", "list"]).ok().says("secret-of-logic");
}
