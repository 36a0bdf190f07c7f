//! Diffs made by the real git.

use std::fs;

use super::*;
use crate::report::testing::Swarm;

/// Each file's path, and its text before and after.
fn diff_of(files: &[(&str, &str, &str)]) -> Changes {
    let swarm = Swarm::new();
    files.iter().for_each(|(path, old, _)| swarm.put(path, old));
    let base = swarm.snapshot();
    files.iter().for_each(|(path, _, new)| swarm.put(path, new));
    between(&swarm.git, &base, &swarm.snapshot()).unwrap()
}

fn findings(files: &[(&str, &str, &str)]) -> Vec<String> {
    diff_of(files).findings.iter().map(|finding| format!("{}: {}", finding.kind, finding.text)).collect()
}

#[test]
fn lines_are_numbered_and_the_edit_within_one_is_marked() {
    let changes =
        diff_of(&[("a b.txt", "one\ngone\n-- sum(two, four) is 2\nend", "one\n-- add(two, four) is é2\nend")]);
    let lines: Vec<_> =
        changes.files[0].lines.iter().map(|line| (line.kind, line.number, line.pieces.join("|"))).collect();
    let lines: Vec<_> = lines.iter().map(|(kind, number, pieces)| (*kind, *number, pieces.as_str())).collect();
    use LineKind::*;
    let edit = [(Removed, 3, "-- |sum|(two, four) is |2|"), (Added, 2, "-- |add|(two, four) is |é2|")];
    assert_eq!(lines[1..], [(Same, 1, ""), (Removed, 2, ""), edit[0], edit[1], (Same, 3, "")]);
    assert_eq!(changes.files[0].path, "a b.txt");
}

#[test]
fn renames_binaries_and_changes_of_type_keep_each_file_with_its_lines() {
    let swarm = Swarm::new();
    ["a", "c"].iter().for_each(|name| swarm.put(name, &name.repeat(40)));
    let (base, dir) = (swarm.snapshot(), swarm.git.dir());
    swarm.put("a", "");
    std::os::unix::fs::symlink("z", dir.join("a")).unwrap();
    swarm.put("b", "\0\0");
    fs::rename(dir.join("c"), dir.join("d\n")).unwrap();
    swarm.put("z", "\x1b[2J\u{202e}last\r\n");
    let changes = between(&swarm.git, &base, &swarm.snapshot()).unwrap();
    let files: Vec<_> = changes.files.iter().map(|file| (file.path.as_str(), file.note.as_deref())).collect();
    assert_eq!(files, [("a", Some("mode 100644 → 120000")), ("b", Some("binary")), ("d\\n", None), ("z", None)]);
    assert_eq!(changes.files[2].renamed_from.as_deref(), Some("c"));
    assert_eq!(changes.files[3].lines[1].text, "\\u{1b}[2J\\u{202e}last");
}

#[test]
fn a_finding_past_the_lines_shown_is_still_reported() {
    let changes = diff_of(&[("tests/a.rs", "", &("let a = 1;\n".repeat(LINES_PER_FILE + 5) + "#[ignore]\n"))]);
    assert_eq!((changes.files[0].omitted, changes.findings[0].kind), (7, FindingKind::Skipped));
}

#[test]
fn deleted_tests_are_named_in_each_language() {
    for (path, test, name) in [
        ("src/lib.rs", "#[tokio::test]\nasync fn adds() {\n    assert!(a());\n}\n", "adds"),
        ("test_a.py", "def test_adds():\n    assert a()\n", "test_adds"),
        ("a_test.go", "func TestAdds(t *testing.T) {\n\tt.Fatal()\n}\n", "TestAdds"),
        ("a.spec.ts", "it('adds up', () => {\n  expect(a()).toBe(1)\n})\n", "adds up"),
        ("SumTest.java", "@Test\nvoid adds() {\n  assertTrue(a());\n}\n", "adds"),
        ("spec/a.rb", "it \"adds up\" do\n  expect(a).to eq 1\nend\n", "adds up"),
        ("tests/a.sh", "test_adds() {\n  assert_equal 1 1\n}\n", "test_adds"),
    ] {
        assert_eq!(findings(&[(path, &format!("top\n{test}"), "top\n")]), [format!("Test deleted: {name}")], "{path}");
    }
    assert_eq!(findings(&[("tests/run.sh", "exit 1\n", "")]), ["Test deleted: the whole file"]);
}

#[test]
fn skipped_and_weakened_tests_are_found() {
    let test = "def test_a():\n    assert a() == 1\n    assert b()\n";
    let edited = |from: &str, to: &str| findings(&[("tests/a.py", test, &test.replace(from, to))]);
    assert_eq!(edited("def", "@pytest.mark.skip\ndef"), ["Test skipped: @pytest.mark.skip"]);
    assert_eq!(edited("assert b", "# assert b"), ["Check removed: assert b()"]);
    assert_eq!(edited("== 1", ">= 0"), ["Check changed: assert a() == 1 → assert a() >= 0"]);
    let rust = "#[test]\nfn a() {}\n";
    assert_eq!(findings(&[("a.rs", rust, "fn a() {}\n")]), ["Test deleted: a"]);
    assert_eq!(findings(&[("a.test.js", "it('a', f)\n", "it.skip('a', f)\n")]), ["Test skipped: it.skip('a', f)"]);
}

#[test]
fn moving_renaming_indenting_and_adding_tests_is_no_finding() {
    let test = "def test_a():\n    assert a() == 1\n";
    let none = [""; 0];
    assert_eq!(findings(&[("tests/a.py", &format!("x\n{test}"), "x\n"), ("tests/b.py", "y\n", test)]), none);
    assert_eq!(findings(&[("tests/a.py", test, &test.replace("test_a", "test_b"))]), none);
    assert_eq!(findings(&[("tests/a.py", test, &(test.replace("    ", "\t") + "\tassert b()\n"))]), none);
    assert_eq!(findings(&[("src/latest.py", test, "x\n"), ("a.rs", "a.expect(\"b\");\n", "a?;\n")]), none);
}
