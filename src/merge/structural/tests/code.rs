use super::{declines, resolves};

#[test]
fn rust_resolves_independent_edits() {
    resolves(
        "src/lib.rs",
        &[
            "use a::a;\n«¦use c::c;\n¦use b::b;\n¦use b::b;\nuse c::c;\n»\nfn f() {}\n",
            "use a::«{b, c}¦{b, c, d}¦{b, c, e}¦{b, c, d, e}»;\n",
            "use a::«b¦{b, d}¦{b, c}¦{b, c, d}»;\n",
            "use a::«{b, c}¦b¦{b, c, d}¦{b, d}»;\n",
            "use a::«{b, c}¦{b, c, d}¦{\n    b,\n    c,\n    e,\n}¦{\n    b,\n    c,\n    d,\n    e,\n}»;\n",
            "«¦use a::x;\n¦use a::{x, y};\n¦use a::{x, y};\n»use z::z;\n",
            "«¦use a::a;\n\n¦use b::b;\n\n¦use a::a;\nuse b::b;\n\n»fn f() {}\n",
            "//! Docs.\n\npub mod a;\n«¦pub mod b;\n¦pub mod c;\n»",
            "fn a() {}\n«¦\n/// B.\n#[inline]\nfn b() {\n    x();\n}\n¦\n/// C.\n#[inline]\nfn c() {\n    x();\n}\n»",
            "«¦fn b() {}\n\n¦fn c() {}\n\n»/// A.\nfn a() {}\n",
            "impl A {\n    fn a() {}\n«¦\n    fn b() {}\n¦\n    fn c() {}\n»}\n",
            "impl A {«¦\n    fn b() {}\n¦\n    fn c() {}\n¦\n    fn b() {}\n    fn c() {}\n»}\n",
            "struct A {\n    a: u8,\n«¦    /// B.\n    b: u8, // b\n¦    #[serde(skip)]\n    c: u8,\n»}\n",
            "enum A { X«¦, Y¦, Z» }\n",
            "#[derive(Debug«¦, Clone¦, Default»)]\nstruct A;\n",
            "fn f() {\n    match x {\n        A => 1,\n«¦        B => 2,\n¦        C => {\n            3\n        }\n»        _ => 0,\n    }\n}\n",
            "fn f() -> A {\n    A { a«¦, b: 1¦, c: 2», ..d }\n}\n",
            "fn f() {\n    let v = vec![\"a\"«¦, \"b\"¦, g(1, 2)»];\n}\n",
            "const A: u8 = «1¦2¦1»;\nconst B: u8 = «1¦1¦3»;\n",
            "fn f(«¦a: u8¦») {\n    «x¦x¦y»();\n}\n",
            "/// «Old¦New¦Old».\nfn f(«¦¦a: u8») {}\n",
            "«fn a() {}\n¦¦fn a() {}\n»fn b() {«¦¦ x() »}\n",
            "fn a() {}\n«¦\n#[cfg(test)]\nmod tests {\n    use super::*;\n\n    #[test]\n    fn x() {}\n}\n\
         ¦\n#[cfg(test)]\nmod tests {\n    use super::*;\n\n    #[test]\n    fn y() {}\n}\n\
         ¦\n#[cfg(test)]\nmod tests {\n    use super::*;\n\n    #[test]\n    fn x() {}\n\n    #[test]\n    fn y() {}\n}\n»",
            "const M: &str = \"\n<<<<<<< a\n=======\n>>>>>>> b\n\";\n«¦fn a() {}\n¦fn b() {}\n»",
            "«¦fn a() {}\n¦fn b() {}\n»",
        ],
    );
}

#[test]
fn rust_declines_the_rest() {
    declines(
        "src/lib.rs",
        &[
            "const A: u8 = «1¦2¦3»;\n",
            "fn f() {\n    g(«1, 2¦3, 2¦1, 4»);\n}\n",
            "fn f(a: u8«¦, b: u8¦, c: u8») {}\n",
            "fn a() {}\n«¦fn b() { x() }\n¦fn b() { y() }\n»",
            "«¦fn b() { x() }\n¦»fn a() {}\nfn c() {}\n«¦¦fn b() { y() }\n»",
            "«¦impl A { fn b() { x() } }\n¦»struct A;\nstruct B;\n«¦¦impl A { fn b() { y() } }\n»",
            "«¦fn a() {}\n¦#[cfg(unix)]\nfn a() {}\n»",
            "«¦use a::X;\n¦use b::X;\n»",
            "fn z() {}\n«fn a() { x() }\n¦¦fn a() { y() }\n»",
            "fn z() {}\n«fn a() {}\n¦¦fn renamed() {}\n»",
            "fn «a¦b¦c»() {}\n",
            "fn f() {\n    a();\n«¦    b();\n¦    c();\n»}\n",
            "enum A {\n    X = 1,\n«¦    Y = 2,\n¦    Z = 2,\n»}\n",
            "const A: [u8; «1¦2¦2»] = [1«¦, 2¦, 3»];\n",
            "const V: [u8; 2] = [«1, 2¦3, 2¦1, 4»];\n",
            "fn f() {\n    match x {\n«¦        A | B => 1,\n¦        B => 2,\n»        _ => 0,\n    }\n}\n",
            "use a::«{b, c}¦b¦{b, c, d}»;\n\nfn f() {}\n«¦¦fn g() { c() }\n»",
            "fn a() {}\n«¦fn b( {}\n¦fn c() {}\n»",
            "«fn a() {}\nfn b() {}\n¦fn b() {}\nfn a() {}\n¦fn a() { x() }\nfn b() { y() }\n»",
        ],
    );
}

#[test]
fn go_resolves_independent_edits() {
    resolves(
        "main.go",
        &[
            "package p\n\nimport (\n\t\"fmt\"\n«¦\t\"os\"\n¦\t\"io\"\n¦\t\"io\"\n\t\"os\"\n»)\n",
            "package p\n\nimport (\n\t\"fmt\"\n«¦\n\t\"a.b/c\"\n¦\t\"io\"\n¦\t\"io\"\n\n\t\"a.b/c\"\n»)\n",
            "package p\n\nimport «\"fmt\"¦(\n\t\"fmt\"\n\t\"os\"\n)¦(\n\t\"fmt\"\n\t\"io\"\n)¦(\n\t\"fmt\"\n\t\"io\"\n\t\"os\"\n)»\n",
            "package p\n«¦\nimport \"os\"\n¦\nimport \"io\"\n¦\nimport \"io\"\nimport \"os\"\n»\nfunc a() {}\n",
            "package p\n«¦\nfunc b() {}\n¦\nimport \"io\"\n¦\nimport \"io\"\n\nfunc b() {}\n»",
            "package p\n«¦\n// Run runs.\nfunc (a *A) Run() {\n}\n¦\n// Run runs.\nfunc (b B) Run() {\n}\n»",
            "package p\n\ntype A struct {\n«\tA int\n¦\tA  int\n\tBb int\n¦\tA   int\n\tCcc int\n¦\tA  int\n\tBb int\n\tCcc int\n»}\n",
            "package p\n\nconst (\n\tA = iota\n«¦\tB\n¦\tC\n»)\n",
            "package p\n\nvar (\n«¦\tb = 1\n¦\tc = 2\n»\tz = 0\n)\n",
            "package p\n\ntype I interface {\n\tA()\n«¦\tB()\n¦\tC()\n»}\n",
            "package p\n\nvar m = map[string]int{\n\t\"a\": 1,\n«¦\t\"b\": 2,\n¦\t\"c\": 3,\n»}\n",
            "package p\n\nvar t = []T{\n\t{name: \"a\"},\n«¦\t{name: \"b\"},\n¦\t{name: \"c\"},\n»}\n",
            "package p\n\nfunc f() {\n\tswitch x {\n\tcase 1:\n\t\ta()\n«¦\tcase 2:\n\t\tb()\n¦\tcase 3:\n\t\tc()\n»\t}\n}\n",
            "package p\n«¦\nfunc a() {}\n¦\nfunc b() {}\n»",
        ],
    );
}

#[test]
fn go_declines_the_rest() {
    declines(
        "main.go",
        &[
            "package p\n«¦\nfunc (a *A) Run() { x() }\n¦\nfunc (a A) Run() { y() }\n»",
            "package p\n«¦\nconst A = 1\n¦\nvar (\n\tA = 2\n)\n»",
            "package p\n\nimport (\n«¦\t\"math/rand\"\n¦\t\"crypto/rand\"\n»)\n",
            "package p\n\nvar m = M{\n«¦\t\"b\": 2,\n¦\t\"b\": 3,\n»}\n",
            "package p\n\nfunc f() {\n«¦\tx := 1\n¦»\ta()\n\tb()\n«¦¦\tx := 2\n»}\n",
            "«¦package a\n¦package b\n»",
        ],
    );
}

#[test]
fn python_resolves_independent_edits() {
    resolves(
        "a.py",
        &[
            "import os\n«¦import re\n¦import sys\n»\nx = 1\n",
            "from a import b«¦, c¦, d»\n",
            "from a import «b¦b, c¦(\n    b,\n    d,\n)¦(\n    b,\n    c,\n    d,\n)»\n",
            "def a():\n    pass\n«¦\n\n# B.\n@x\ndef b():\n    pass\n¦\n\n@x\ndef c():\n    pass\n»",
            "class A:\n    def a(self):\n        pass\n«¦\n    def b(self):\n        pass\n¦\n    # C.\n    def c(self):\n        pass\n»",
            "class A:\n    a = 1\n«¦\n\ndef f():\n    pass\n¦    b = 2\n¦    b = 2\n\n\ndef f():\n    pass\n»",
            "class A:\n    a: int  # a\n«¦    b: int = 0\n¦    c: int\n¦    c: int\n    b: int = 0\n»",
            "def a():\n    return «1¦2¦1»\n«¦¦\n\ndef b():\n    pass\n»",
            "class A:\n    def __init__(self):\n        self.a = 1\n«¦        self.b = 2\n¦        self.c = 3\n»",
            "setup(\n    a=1,\n«¦    b=2,\n¦    c=3,\n»)\n",
            "__all__ = [\"a\"«¦, \"b\"¦, \"c\"»]\n",
            "D = {\n    \"a\": 1«¦,\n    \"b\": 2¦,\n    \"c\": 3»\n}\n",
            "A = «1¦2¦1»\nB = «1¦1¦3»\n",
            "# Licence.\n«¦import a\n¦import b\n»import z\n",
        ],
    );
}

#[test]
fn python_declines_the_rest() {
    declines(
        "a.py",
        &[
            "«¦def f():\n    return 1\n¦def f():\n    return 2\n»",
            "«¦A = 1\n¦»x = 1\ny = 2\n«¦¦A = 2\n»",
            "def f():\n    a()\n«¦    return 1\n¦    return 2\n»",
            "def f():\n«    a()\n¦¦    a()\n»    # Comment.\n«    b()\n¦    b()\n¦»",
            "«def f():\n    a()\n¦def f():\n  a()\n¦def f():\n    a()\n    b()\n»",
            "V = («1, 2¦1, 3¦2, 2»)\n",
            "class E(Enum):\n    A = 1\n«¦    B = 2\n¦    C = 2\n»",
        ],
    );
}

#[test]
fn scripts_resolve_independent_edits() {
    for path in ["a.js", "a.ts", "a.tsx"] {
        resolves(
            path,
            &[
                "import a from 'a';\n«¦import b from 'b';\n¦import { c } from 'c';\n»\nrun();\n",
                "import { a«¦, b¦, c» } from 'a';\n",
                "const a = require('a');\n«¦const b = require('b');\n¦const c = require('c');\n»",
                "«¦export * from './b';\n¦export * from './c';\n»export * from './z';\n",
                "let a;\n«¦\n/** B. */\nexport function b() {}\n¦\nexport const c = () => 1;\n»",
                "class A {\n  a = 1;\n«¦  b() {}\n¦  c = 2;\n»}\n",
                "class A {\n  constructor() {\n    this.a = 1;\n«¦    this.b = 2;\n¦    this.c = 3;\n»  }\n}\n",
                "module.exports = { a«¦, b¦, c: 1» };\n",
                "describe('a', () => {\n  it('a', () => {});\n«¦\n  it('b', () => {\n  });\n¦\n  it('c', () => {\n  });\n»});\n",
                "switch (x) {\n  case 1:\n    break;\n«¦  case 2:\n    break;\n¦  case 3:\n    break;\n»}\n",
            ],
        );
    }
    resolves(
        "a.ts",
        &[
            "interface A {\n  a: string;\n«¦  b?: number;\n¦  c(): void;\n»}\n",
            "enum A {\n  X«¦,\n  Y¦,\n  Z»\n}\n",
            "type A = 1;\n«¦export type B = 2;\n¦export interface C {}\n»",
            "type A = X | Y«¦ | 'b'¦ | { c: 1 }»;\n",
            "type A =\n  | 'z'\n  | 'a'«¦\n  | 'b'¦\n  | 'c'»;\n",
        ],
    );
    resolves("a.tsx", &["«¦const A = () => <a>1</a>;\n¦const B = () => <b>2</b>;\n»"]);
}

#[test]
fn scripts_decline_the_rest() {
    declines(
        "a.ts",
        &[
            "«¦export function f() { a() }\n¦const f = 1;\n»",
            "«¦import a from 'a';\n¦import { b as a } from 'b';\n»",
            "«¦export default 1;\n¦export default 2;\n»",
            "x = { a: 1«¦, b: 1¦, 'b': 2» };\n",
            "app.use(a);\n«¦app.use(b);\n¦app.use(c);\n»",
            "const s = `«a b¦a  b¦a c»`;\n",
            "type A = «'a'¦'b'¦'c'»;\n",
            "«¦it('a', () => { x() });\n¦it('a', () => { y() });\n»",
        ],
    );
}
