use super::super::{Declined, MAX_MEBIBYTES, is_lock_file, merge, parses};
use super::{declines, merged, resolves};

#[test]
fn any_language_merges_by_lines() {
    let apart = "«a¦b¦a»\n<<<<<<< x\n=======\n«c¦c¦d»\n";
    for path in ["a.c", "Makefile", "does-not-parse.rs", "does-not-parse.json"] {
        resolves(path, &[apart]);
    }
    resolves("a.c", &["a\n«¦b\n¦b\nc\n¦b\nc\n»", "«a ¦a¦b¦b»\n"]);
    declines("a.c", &["a\n«¦b\n¦c\n»", "«a¦b¦a»\n«c¦c¦d»\n", "«a¦\ta¦b»\n"]);
}

#[test]
fn bytes_that_are_not_utf8_survive() {
    let result = merge("a.py", b"a = 1\n# \xe9\nb = 1\n", b"a = 2\n# \xe9\nb = 1\n", b"a = 1\n# \xe9\nb = 2\n");
    assert_eq!(result.unwrap(), b"a = 2\n# \xe9\nb = 2\n");
    assert!(merge("a.py", b"# \xe9\n", b"# \xe9\na = 1\n", b"# \xe9\nb = 1\n").is_err());
}

#[test]
fn a_change_of_encoding_is_an_edit_like_any_other() {
    assert_eq!(merged("a.txt", "a\nb", "\u{feff}a\r\nb\r\n", "a\nc").unwrap(), "\u{feff}a\r\nc\r\n");
    assert_eq!(merged("a.txt", "a\r\nb\nc\n", "x\r\nb\nc\n", "a\r\nb\ny\n").unwrap(), "x\r\nb\ny\n");
}

#[test]
fn lock_files_are_never_merged() {
    for path in ["Cargo.lock", "web/package-lock.json", "go.sum", "uv.lock", "pnpm-lock.yaml"] {
        assert_eq!(merged(path, "a\n\nb\n", "x\n\nb\n", "a\n\ny\n"), Err(Declined::LockFile));
        assert_eq!(merged(path, "a\n", "b\n", "b\n").unwrap(), "b\n");
    }
    assert!(!is_lock_file("src/lock.rs") && !is_lock_file("a.lock/notes.md"));
}

#[test]
fn binary_and_huge_files_are_declined() {
    assert_eq!(merged("a.txt", "a\n\0\nb\n", "x\n\0\nb\n", "a\n\0\ny\n"), Err(Declined::Binary));
    assert_eq!(merged("a.txt", "a", "b", &"c".repeat((MAX_MEBIBYTES << 20) + 1)), Err(Declined::TooLarge));
}

#[test]
fn a_long_repetitive_stretch_counts_as_one_change() {
    let middle = "0\n1\n".repeat(15_000);
    let file = |first: &str, last: &str, after: &str| format!("{first}\n{middle}{last}\n\n{after}\n");
    let result = merged("a.csv", &file("a", "b", "c"), &file("x", "y", "c"), &file("a", "b", "z"));
    assert_eq!(result, Ok(file("x", "y", "z")));
}

fn nested(depth: usize, leaf: &str) -> [(&'static str, String); 5] {
    let stairs = |step: &str| -> String { (0..depth).map(|level| format!("{}{step}\n", "  ".repeat(level))).collect() };
    let indent = "  ".repeat(depth);
    [
        ("a.json", format!("{}\"{leaf}\"{}", "[".repeat(depth), "]".repeat(depth))),
        ("a.rs", format!("{}fn {leaf}() {{}}{}", "mod a {".repeat(depth), "}".repeat(depth))),
        ("a.yml", format!("{}{indent}{leaf}: 1\n", stairs("a:"))),
        ("a.py", format!("{}{indent}{leaf} = 1\n", stairs("class A:"))),
        ("a.md", format!("{}{indent}- {leaf}\n", stairs("- a"))),
    ]
}

#[test]
fn nesting_is_followed_up_to_the_limit_and_declined_past_it() {
    for depth in [55, 95, 140, 290, 1_000] {
        let [base, ours, theirs] = ["x", "y", "z"].map(|leaf| nested(depth, leaf));
        for (index, (path, base)) in base.iter().enumerate() {
            let reason = merged(path, base, &ours[index].1, &theirs[index].1).unwrap_err();
            assert!(depth > 55 || matches!(reason, Declined::BothChanged(_)), "{path}: {reason}");
            assert!(depth < 1_000 || reason == Declined::TooDeep, "{path}: {reason}");
        }
    }
}

#[test]
fn wide_rework_is_left_to_judgement() {
    let file = |edit: &str| -> String { (0..6).map(|n| format!("fn f{n}() {{\n    {edit}();\n}}\n\n")).collect() };
    let both_add = "«¦fn a() {}\n\n¦fn b() {}\n\n»fn z() {}\n";
    declines("a.rs", &[&(file("«x¦y¦x»") + both_add)]);
    resolves(
        "a.rs",
        &[&(file("«¦y();\n    ¦»x") + both_add), &format!("«¦use a::a;\n¦use b::b;\n»use z::z;\n{}", file("«x¦y¦x»"))],
    );
}

#[test]
fn a_clean_line_merge_cannot_undo_a_removal() {
    let file = |names: &str| -> String {
        names.chars().map(|name| format!("/// Docs.\nfn {name}() {{\n    1\n}}\n\n")).collect()
    };
    assert_eq!(merged("a.rs", &file("bcd"), &file("acd"), &file("abd")).unwrap(), file("ad"));
}

#[test]
fn parses_tells_sound_files_from_broken_ones() {
    let cases = [
        ("a.rs", "fn a() {}", "fn a( {}"),
        ("a.go", "package a\nimport \"b\"\nfunc c() {}", "package a\nfunc c() {}\nimport \"b\""),
        ("a.py", "if a:\n    b; c\n", "a = 1\n    b = 2\n"),
        ("a.js", "let a = <b/>", "Here is the merged file:"),
        ("a.ts", "let a = <T>b", "let a: = 1"),
        ("a.json", "\u{feff}{}\r\n", "{} {}"),
        ("a.toml", "a = 1", "a = 1\na = 2"),
        ("a.yaml", "a: [1]", "a: [1"),
    ];
    for (path, sound, broken) in cases {
        assert_eq!(
            (parses(path, sound.as_bytes()), parses(path, broken.as_bytes())),
            (Some(true), Some(false)),
            "{path}"
        );
    }
    assert_eq!(parses("a.c", b"int ("), None);
}
