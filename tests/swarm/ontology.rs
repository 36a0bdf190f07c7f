//! The built-in graph that builds an ontology.

use serde_json::{Value, json};

use crate::graphs::{input, turns};
use crate::support::World;

/// Structure settles in its third round, after one refused reply. Behaviour never looks at `billing`.
const TEAM: &str = r#"
fact() { printf '{"id": "%s", "kind": "%s", "statement": "About | %s.", "certainty": "%s", "source": {"file": "%s", "line": 1}%s}' $1 $2 $1 $3 $4 "$5"; }
reply() { printf '```json\n{"facts": [%s], "barren": ["."]}\n```\n' "$1"; }
case $SW_NODE-$TURN in
  structure/explore-1) reply "$(fact ghost entity observed nosuch.rs)";;
  structure/explore-2) reply "$(fact order entity observed shop/order.rs)";;
  structure/explore-3) reply "$(fact bill entity ambiguous billing/bill.rs), $(fact pays relation inferred billing/bill.rs ', "of": "bill", "to": "order"')";;
  structure/explore-4) reply "$(fact bill entity observed billing/bill.rs)";;
  behaviour/explore-*) reply "$(fact cancel command observed shop/order.rs ', "of": "order"')";;
  structure/coverage-1) grep -q 'id: order' "$(sed -n 's/^Your subject is the draft in //p' "$INPUT")"; echo 'Who pays?';;
  *) echo 'Nothing to add.';;
esac"#;

#[test]
fn the_explorer_and_the_lenses_go_round_until_a_stage_settles_or_its_rounds_run_out() {
    let world = World::new();
    world.commit("shop/order.rs", "struct Order;\n").commit("billing/bill.rs", "struct Bill;\n").script("any", TEAM);
    world.sw(["run", "ontology"]).ok().says("unexplored modules: billing");

    assert_eq!(["structure/logic", "behaviour/logic"].map(|node| turns(&world, &format!("r-1:{node}"))), [3, 5]);
    let second = input(&world, "r-1:structure/explore", 3);
    assert!(second.contains("The coverage lens says: Who pays?") && second.contains(r#"["billing"]"#), "{second}");
    let result: Value = serde_saphyr::from_str(&world.read("ontology/ontology.yaml")).unwrap();
    let ids: Vec<&Value> = result["facts"].as_array().unwrap().iter().map(|fact| &fact["id"]).collect();
    assert_eq!(ids, ["bill", "cancel", "order", "pays"]);
    let (bill, stages) = (&result["facts"][0], &result["stages"]);
    assert_eq!(
        (&bill["certainty"], &bill["source"]),
        (&json!("observed"), &json!({"file": "billing/bill.rs", "line": 1}))
    );
    assert_eq!([&stages["structure"]["converged"], &stages["behaviour"]["converged"]], [true, false]);

    assert!(world.read("ontology/ontology.mmd").contains("f_bill -.-> f_pays\n  f_pays -.-> f_order\n"));
    let markdown = world.read("ontology/ontology.md");
    assert!(markdown.contains("- Unexplored: billing") && markdown.contains(r"| About \| cancel. | order |"));
    let linked: Value = serde_json::from_str(&world.read("ontology/ontology.jsonld")).unwrap();
    assert_eq!(linked["@graph"][3]["to"], linked["@graph"][2]["@id"]);

    world.sw(["run", "ontology"]).exits(1).says("ontology exists");
    world.sw(["run", "ontology", "-i", "out=other", "-i", "source=nosuch"]).exits(1).says("git tracks no file");
}
