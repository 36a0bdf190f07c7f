use super::{declines, resolves};

#[test]
fn json_resolves_independent_edits() {
    resolves(
        "package.json",
        &[
            "{\n  \"a\": 1«¦,\n  \"c\": 2¦,\n  \"b\": 3»\n}\n",
            "{\n  \"a\": 1,\n  \"b\": 1«¦,\n  \"d\": 2¦,\n  \"c\": 3¦,\n  \"c\": 3,\n  \"d\": 2»\n}\n",
            "{\n  \"a\": «1¦2¦1»,\n  \"b\": «1¦1¦3»\n}\n",
            "{\"a\": «1¦2¦1», \"b\": «1¦1¦3»}\n",
            "{\"a\":1«¦,\"b\":2¦,\"c\":3»}\n",
            "{\n  \"a\": {«¦\n    \"b\": 1\n  ¦\n    \"c\": 2\n  ¦\n    \"b\": 1,\n    \"c\": 2\n  »}\n}\n",
            "{\"a\": [«¦\"b\"¦\"c\"¦\"b\", \"c\"»]}\n",
            "[1, 2«¦, 3¦, 4»]\n",
            "{\n  \"a\": 1«,\n  \"b\": 2¦¦,\n  \"b\": 2,\n  \"c\": 3¦,\n  \"c\": 3»\n}\n",
            "{\n  // Why.\n  \"a\": 1«¦,\n  \"b\": 2¦,\n  \"c\": 3»\n}\n",
            "«¦{\"a\": 1}\n¦{\"b\": 2}\n¦{\"a\": 1, \"b\": 2}\n»",
        ],
    );
}

#[test]
fn json_declines_the_rest() {
    declines(
        "package.json",
        &[
            "{\"a\": «1¦2¦3»}\n",
            "{\"a\": [«\"x\"¦\"y\"¦\"z\"»]}\n",
            "{\"a\": 1«¦, \"b\": 2¦, \"b\": 3»}\n",
            "{\n«¦  \"z\": 1,\n¦»  \"a\": 1,\n  \"b\": 1,\n«¦¦  \"z\": 2,\n»  \"c\": 1\n}\n",
            "{\"a\": 1«, \"b\": 2¦¦, \"b\": 3»}\n",
            "{\"a\": 1«, \"b\": {\"x\": 1}¦¦, \"b\": {\"x\": 1, \"y\": 2}»}\n",
            "[«¦{\"id\": 1, \"x\": 1}¦{\"id\": 1, \"x\": 2}»]\n",
            "[\"run\"«¦, \"-v\", \"a\"¦, \"-v\", \"b\"»]\n",
            "{\"a\": \"«x y¦x  y¦x z»\"}\n",
        ],
    );
}

#[test]
fn toml_resolves_independent_edits() {
    resolves(
        "Cargo.toml",
        &[
            "[dependencies]\na = \"1\"\n«¦# Why.\nb = \"1\"\n¦c = \"1\" # why\n»\n[x]\ny = 1\n",
            "[dependencies]\n«¦b = \"1\"\n¦c = \"1\"\n»",
            "[a]\nx = 1\n«¦\n# B.\n[b]\nx = 1\n¦y = 2\n¦y = 2\n\n# B.\n[b]\nx = 1\n»",
            "x = 1\n«¦\n[b]\ny = 1\n¦\n[b]\nz = 1\n¦\n[b]\ny = 1\nz = 1\n»",
            "x = 1\n«¦\n[[bin]]\nname = \"a\"\n¦\n[[bin]]\nname = \"b\"\n»",
            "a = { version = \"«1¦2¦1»\", features = [\"x\"«¦¦, \"y\"»] }\n",
            "members = [\n    \"a\",\n«¦    \"b\",\n¦    \"c\",\n»]\n",
            "needs = [\n    \"a>=«1¦2¦1»\",\n    \"b>=«1¦1¦3»\",\n]\n",
        ],
    );
}

#[test]
fn toml_declines_the_rest() {
    declines(
        "Cargo.toml",
        &[
            "version = \"«1.0¦1.1¦2.0»\"\n",
            "[d]\n«¦a = \"1\"\n¦a.workspace = true\n»",
            "[d]\n«¦a = \"1\"\n¦»x = 1\ny = 1\n«¦¦[d.a]\nz = 1\n»",
            "needs = [«¦\"a>=1\"¦\"a>=2\"»]\n",
        ],
    );
}

#[test]
fn yaml_resolves_independent_edits() {
    resolves(
        "ci.yml",
        &[
            "a: 1\n«¦b: 2\n¦c: 3\n»",
            "a:\n  x: 1 # x\n«¦  # Y.\n  y: 2\n¦  z:\n    - 3\n»# B.\nb: 1\n",
            "a:\n  x: 1\n«¦b: 2\n¦  y: 2\n¦  y: 2\nb: 2\n»",
            "steps:\n  - name: a\n    run: a\n«¦  - name: b\n    run: |\n      b\n¦  - name: c\n    run: c\n»",
            "steps:\n- name: a\n«¦  if: b\n¦  run: c\n»",
            "on: [push«¦, fork¦, release»]\n",
            "a: «1¦2¦1»\nb: «1¦1¦3»\n",
            "a: 1\n---\nb: 1\n«¦c: 1\n¦d: 1\n»",
        ],
    );
}

#[test]
fn yaml_declines_the_rest() {
    declines(
        "ci.yml",
        &[
            "a: «1¦2¦3»\n",
            "«¦z: 1\n¦»a: 1\nb: 1\n«¦¦z: 2\n»",
            "env:\n  - A=1\n«¦  - B=1\n¦  - B=2\n»",
            "run: |\n  a\n«¦  b\n¦  c\n»",
            "a: 1\n«b:\n  x: 1\n¦¦b:\n  x: 1\n  y: 2\n»",
        ],
    );
}
