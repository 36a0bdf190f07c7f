use super::{declines, resolves};

#[test]
fn markdown_resolves_independent_edits() {
    resolves(
        "README.md",
        &[
            "# T\n\nText.\n«¦\n## A\n\nOne.\n¦\n## B\n\n```\n# no heading\n```\n»",
            "# T\n\n- a\n«¦- c\n¦- b\n  more\n»\nText.\n",
            "# T\n«¦\n- a\n¦\n- b\n¦\n- a\n- b\n»",
            "- a\n  - x\n«¦  - y\n¦  - z\n»- b\n",
            "- a\n«¦  - y\n¦  - z\n»",
            "## A\n\n- a\n«¦\n## B\n¦- b\n¦- b\n\n## B\n»",
            "| a | b |\n|---|---|\n| 1 | 2 |\n«¦| 3 | 4 |\n¦| 5 | 6 |\n»",
            "- [«a¦x¦a»] one\n- [«a¦a¦x»] two\n",
            "## A\n\n«Old¦New¦Old» text.\n«¦¦\n## B\n\nMore.\n»",
            "Text.\n\n[a]: /a\n«¦[b]: /b\n¦[c]: /c\n»",
            "Title\n=======\n\n- a\n«¦- b\n¦- c\n»",
        ],
    );
}

#[test]
fn markdown_declines_the_rest() {
    declines(
        "README.md",
        &[
            "# T\n\nIt is «red¦green¦blue».\n",
            "# T\n\n- it is «red¦green¦blue»\n",
            "# T\n«¦\n## A\n\nOne.\n¦\n## A\n\nTwo.\n»",
            "# T\n«\n## A\n\nOne.\n¦¦\n## A\n\nOne, two.\n»",
            "1. a\n«¦2. b\n¦2. c\n»",
            "```\na\n«¦- b\n¦- c\n»```\n",
            "«¦# A\n¦# B\n»",
        ],
    );
}

#[test]
fn changelogs_keep_every_entry() {
    resolves(
        "CHANGELOG.md",
        &[
            "# Log\n\n## Next\n\n«¦- b\n¦- c\n»- a\n",
            "# Log\n\n«¦## Next\n\n### Added\n\n- b\n\n¦## Next\n\n### Added\n\n- c\n\n### Fixed\n\n- d\n\n\
         ¦## Next\n\n### Added\n\n- b\n- c\n\n### Fixed\n\n- d\n\n»## 1.0\n\n- a\n",
            "# Log\n\n«¦## 1.1\n\n- b\n\n¦## 1.2\n\n- c\n\n»## 1.0\n",
        ],
    );
    resolves("CHANGES.rst", &["Version 2\n---------\n\n-   A.\n«¦-   B\n    :issue:`1`\n¦-   C\n    :issue:`1`\n»"]);
    resolves("NEWS", &["a\n«¦b\n¦c\n»"]);
    declines("CHANGELOG.md", &["## «Next¦1.0¦2.0»\n\n- a\n", "- it is «red¦green¦blue»\n", "- a\n«- b\n¦¦- b, c\n»"]);
}

#[test]
fn record_files_keep_every_line_once() {
    resolves(
        ".gitignore",
        &["a\n«¦b\nc\n¦d\nb\n¦b\nc\nd\n»", "«¦a\n¦b\n»", "«a¦b¦a»\n«¦c\n¦c\n¦c\n»", "«a¦b¦a»\n«¦¦c\n»"],
    );
    resolves("events.jsonl", &["{\"id\":1}\n«¦{\"id\":2}\n¦{\"id\":3}\n»", "{\"a\":«1¦2¦1»}\n{\"b\":«1¦1¦2»}\n"]);
    declines("events.jsonl", &["{\"a\":«1¦2¦3»}\n", "{}\n«{\"a\":1}\n¦¦{\"a\":2}\n»"]);
}

#[test]
fn requirements_keep_every_package_once() {
    for path in ["requirements.txt", "api/dev-requirements.in", "requirements/docs.txt"] {
        resolves(path, &["flask\n«¦rich>=13\n¦httpx==0.27\n»", "«a==1¦a==2¦a==1»\n«b==1¦b==1¦b==2»\n"]);
    }
    resolves("requirements.txt", &["a\n«¦b\nc\n¦d\nb\n¦b\nc\nd\n»", "a\n«¦git+https://x/b\n¦git+https://x/c\n»"]);
    declines(
        "requirements.txt",
        &[
            "a\n«¦Foo_bar==1\n¦foo-bar[x]==2\n»",
            "«¦b==1\n¦»a\nc\n«¦¦b==2\n»",
            "a==«1¦2¦3»\n",
            "a\n«b\n¦¦b==2\n»",
            "a==1\n    # via x\n«¦b==1\n    # via x\n¦c==1\n    # via x\n»",
        ],
    );
}
