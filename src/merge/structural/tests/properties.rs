use std::collections::BTreeMap;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::super::parses;
use super::merged;

/// A file of named values: its path, opening, entry (`K` and `V` stand for name and value), separator and ending.
const FORMATS: [[&str; 5]; 9] = [
    ["a.rs", "use a::b;\n\n", "/// Docs.\nfn K() -> u32 {\n    V\n}", "\n\n", "\n"],
    ["a.rs", "const A: B = B { ", "K: V", ", ", " };\n"],
    ["a.go", "package p\n\nconst (\n\tz = 0\n", "\tK = V", "\n", "\n)\n"],
    ["a.py", "class A:\n    z = 0\n\n", "    def K(self):\n        return V  # why", "\n\n", "\n"],
    ["a.ts", "export default {\n", "  K: V", ",\n", "\n};\n"],
    ["a.json", "{\n", "  \"K\": V", ",\n", "\n}\n"],
    ["a.toml", "[a]\n", "K = V", "\n", "\n"],
    ["a.yml", "a:\n  z: 0\n", "  K:\n    b: V", "\n", "\nc: 1\n"],
    ["a.md", "# T\n\n", "## K\n\nIt is V.", "\n\n", "\n"],
];
const NAMES: usize = 6;

/// The value of each name, or `None` where it is absent.
type Model = Vec<Option<u32>>;

fn render([_, opening, entry, separator, ending]: [&str; 5], model: &Model) -> String {
    let present = model.iter().enumerate().filter_map(|(name, value)| Some((name, (*value)?)));
    let entries: Vec<_> = present
        .map(|(name, value)| entry.replace('K', &format!("k{name}")).replace('V', &format!("{value}{name}")))
        .collect();
    [opening, &entries.join(separator), ending].concat()
}

/// Reads the names and values back, keeping any that occur twice.
fn read(text: &str) -> BTreeMap<usize, Vec<u32>> {
    let mut found: BTreeMap<usize, Vec<u32>> = BTreeMap::new();
    let mut words = super::super::outline::words(text);
    while let Some(name) = words.find_map(|word| word.strip_prefix('k')?.parse().ok()) {
        found.entry(name).or_default().extend(words.find_map(|word| word.parse::<u32>().ok()));
    }
    found
}

fn edited(base: &Model, edits: &[(usize, Option<u32>)]) -> Model {
    let mut model = base.clone();
    edits.iter().for_each(|&(name, value)| model[name] = value);
    model
}

fn value() -> impl Strategy<Value = Option<u32>> {
    proptest::option::weighted(0.6, 1..4u32)
}

fn scraps() -> impl Strategy<Value = String> {
    let scraps = [
        "a", "é", "b: 1", "- ", "# ", "// ", "\n", "\n", "\r\n", "  ", "{", "}", "[", "]", ",", "\"", "x = 1", "|",
        "```", "\t",
    ];
    vec(proptest::sample::select(scraps.to_vec()), 0..8).prop_map(|scraps| scraps.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 600, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_result_holds_exactly_the_edits_of_both_sides(
        format in proptest::sample::select(FORMATS.to_vec()),
        base in vec(value(), NAMES),
        our_edits in vec((0..NAMES, value()), 1..4),
        their_edits in vec((0..NAMES, value()), 1..4),
    ) {
        let (ours, theirs) = (edited(&base, &our_edits), edited(&base, &their_edits));
        let expected: Option<Model> =
            (0..NAMES).map(|name| super::super::Versions { base: base[name], ours: ours[name], theirs: theirs[name] }.pick()).collect();
        let result = merged(format[0], &render(format, &base), &render(format, &ours), &render(format, &theirs));
        let removes = |side: &Model| base.iter().zip(side).any(|(old, new)| old.is_some() && new.is_none());
        match (result, expected) {
            (Ok(text), Some(expected)) => {
                prop_assert_eq!(read(&text), read(&render(format, &expected)));
                prop_assert_eq!(parses(format[0], text.as_bytes()), Some(true));
            }
            (Ok(text), None) => prop_assert!(false, "a true conflict was resolved as {text:?}"),
            (Err(reason), Some(_)) => prop_assert!(removes(&ours) || removes(&theirs), "declined: {reason}"),
            (Err(_), None) => {}
        }
    }

    #[test]
    fn sound_sides_never_give_a_broken_result(
        format in proptest::sample::select(FORMATS.to_vec()),
        edits in vec((any::<proptest::sample::Index>(), scraps()), 2),
    ) {
        let base = render(format, &vec![Some(1); 2]);
        let [ours, theirs] = [&edits[0], &edits[1]].map(|(at, scrap)| {
            let (before, after) = base.split_at(at.index(base.len()));
            [before, scrap, after].concat()
        });
        let is_sound = |text: &str| parses(format[0], text.as_bytes()) == Some(true);
        if let Ok(text) = merged(format[0], &base, &ours, &theirs) {
            prop_assert!(is_sound(&text) || !is_sound(&ours) || !is_sound(&theirs), "{text:?}");
        }
    }
}
