//! What must hold for every adapter, whatever its CLI prints.

use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{ADAPTERS, Adapter, Ending, Gateway, Invocation, Launch, Signal};
use crate::sys::environment::Changes;
use crate::sys::git::Git;
use crate::sys::process::Exit;

const SECRET: &str = "a-secret-token";

fn repository() -> TempDir {
    let dir = TempDir::new().unwrap();
    Git::at(dir.path()).cmd(["init", "--quiet"]).run().unwrap();
    dir
}

fn launch(adapter: &dyn Adapter, worktree: &Path, dir: &Path, gateway: Option<&Gateway>) -> Invocation {
    let launch = Launch {
        instructions: "the instructions",
        prompt: &format!("a task that mentions {SECRET}"),
        session: None,
        model: Some("small"),
        gateway,
        worktree,
        dir,
        sw: Path::new("/a b/sw"),
        shell: Path::new("/a b/sw-shell"),
        writes: true,
        budget_usd: 1.0,
        interactive: false,
    };
    adapter.launch(&launch).unwrap()
}

#[test]
fn no_token_or_task_is_on_a_command_line_and_no_file_in_the_worktree() {
    let gateway = Gateway { base_url: "http://localhost".into(), token: SECRET.into(), model: "small".into() };
    let worktree = repository();
    for (name, adapter) in ADAPTERS {
        let dir = TempDir::new().unwrap();
        let gateway = adapter.use_gateway(&gateway, &mut Changes::default()).is_ok().then_some(&gateway);
        let args = launch(*adapter, worktree.path(), dir.path(), gateway).args;
        assert!(!format!("{args:?}").contains(SECRET), "{name}: {args:?}");
        assert_eq!(worktree.path().read_dir().unwrap().count(), 1, "{name}");
    }
}

#[test]
fn output_that_is_not_understood_is_no_success() {
    let dir = repository();
    for (name, adapter) in ADAPTERS.iter().filter(|(name, _)| *name != "command") {
        let mut reader = launch(*adapter, dir.path(), dir.path(), None).reader;
        for line in ["", "Update available!", "{\"type\":", "[1]", "null", r#"{"type":"something.new"}"#] {
            assert!(reader.line(line).is_empty(), "{name}: {line}");
        }
        assert!(matches!(reader.finish(Exit::Code(0), ""), Ending::Crashed(_)), "{name}");
    }
}

#[test]
fn a_running_total_is_counted_once_across_turns() {
    let dir = repository();
    let output_tokens_of_turn = |thread: &str, total: u64| {
        let mut reader = launch(&super::codex::Codex, dir.path(), dir.path(), None).reader;
        reader.line(&json!({ "type": "thread.started", "thread_id": thread }).to_string());
        match &reader.line(&json!({ "type": "turn.completed", "usage": { "output_tokens": total } }).to_string())[..] {
            [Signal::Spent { usage, .. }] => usage.output_tokens,
            signals => panic!("{signals:?}"),
        }
    };
    let turns = [("a", 100), ("a", 130), ("b", 500), ("b", 20)];
    assert_eq!(turns.map(|(thread, total)| output_tokens_of_turn(thread, total)), [100, 30, 500, 20]);
}

const KINDS: &str = "turn.completed turn.failed item.started result error retry step_finish tool_use message_end \
    turn_end tool_start session.error assistant session/update session/request_permission tool_call usage_update";
const FIELDS: &str = "usage message error part item data result params update stats models content tokens input \
    output_tokens inputTokens next id cost amount code options toolCall role";

/// Events of known kinds, with known fields that hold the wrong things.
fn odd_event() -> impl Strategy<Value = Value> {
    let word = |words: &'static str| prop::sample::select(words.split_whitespace().collect::<Vec<_>>());
    let numbers = prop::sample::select(vec![json!(1), json!(-1), json!(1e300), json!(u64::MAX), json!(i64::MAX)]);
    let leaf = prop_oneof![Just(Value::Null), numbers, word(KINDS).prop_map(Value::from)];
    let value = leaf.prop_recursive(3, 40, 8, move |inner| {
        let object = prop::collection::vec((word(FIELDS), inner.clone()), 0..8).prop_map(Value::from_iter);
        prop_oneof![4 => object, 1 => prop::collection::vec(inner, 0..3).prop_map(Value::from)]
    });
    (word(KINDS), prop::collection::vec((word(FIELDS), value), 0..8)).prop_map(|(kind, fields)| {
        let name = if kind.contains('/') { "method" } else { "type" };
        fields.into_iter().chain([(name, kind.into())]).collect()
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 16, ..ProptestConfig::default() })]

    #[test]
    fn no_event_crashes_a_reader(events in prop::collection::vec(odd_event(), 100)) {
        let dir = repository();
        for (name, adapter) in ADAPTERS {
            let mut reader = launch(*adapter, dir.path(), dir.path(), None).reader;
            for event in &events {
                reader.line(&event.to_string());
            }
            reader.after_exit();
            let is_clean = matches!(reader.finish(Exit::Code(1), ""), Ending::Clean { .. });
            prop_assert!(!is_clean, "{}", name);
        }
    }
}
