use std::process::Command;

use proptest::prelude::*;

use super::*;
use crate::graph::testing::{graph, loaded, seeded};
use crate::model::graph::NodeId;

/// `@` stands for the input `v`.
fn template(written: &str) -> Template {
    let parts =
        written.split('@').flat_map(|text| [Part::Value(Placeholder::Input("v".into())), Part::Text(text.into())]);
    Template(parts.skip(1).collect())
}

/// Commands, and what each prints when `@` is kept as data.
const PRINTERS: &[(&str, &str)] = &[
    ("printf %s. @", "@."),
    ("printf %s. a@b \"c @ d\" 'e @ f'", "a@b.c @ d.e @ f."),
    (r#"printf %s. \"@\" \'@ "\"@" '\'@ \\@"#, r#""@".'@."@.\@.\@."#),
    (r#"printf %s. "it's @" 'a "@' "\$@" "$0"@"#, r#"it's @.a "@.$@.sh@."#),
    ("printf %s \"$(printf %s. @ '@' \"@\")@\"", "@.@.@.@"),
    ("printf %s \"$( (printf %s. @); printf ')%s.' @)\"", "@.)@."),
    ("x=`printf %s. @ '@'`; printf %s \"$x@\"", "@.@.@"),
    ("# it's @\nprintf %s. @ # \"@\nprintf %s. a#'@' $#@", "@.a#@.0@."),
    ("cat <<E\n'@' \"@ $(printf %s. @)\nE\nprintf %s. @", "'@' \"@ @.\n@."),
    ("cat <<-E; printf %s. @\n\t# @\n\tE\nprintf %s. '@'", "# @\n@.@."),
    ("cat <<'A'; cat << B\nit's $(\nA\n@\nB\nprintf %s. @", "it's $(\n@\n@."),
    ("printf %s. $((1 << 2)) ${unset:-'}'} \\\n@", "4.}.@."),
    ("case @ in @) printf %s. @;; esac", "@."),
    ("x=@; [ \"$x\" = @ ] && printf %s. \"${x}\"", "@."),
];

#[track_caller]
#[expect(clippy::disallowed_methods, reason = "only a real shell can judge quoting")]
fn assert_kept_as_data(value: &str) {
    let script: Vec<_> = PRINTERS.iter().map(|(command, _)| *command).collect();
    let expected: String = PRINTERS.iter().map(|(_, output)| output.replace('@', value)).collect();
    let ShellCommand { text, env } = shell(&template(&script.join("\n")), |_| Some(value.to_owned())).unwrap();
    assert_eq!(env, [("SW_V1".to_owned(), value.to_owned())]);
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a-glob-would-find-this"), "").unwrap();
    // `sh` is bash on macOS.
    for program in [&["sh"][..], &["bash", "--posix"]] {
        let mut sh = Command::new(program[0]);
        sh.args(&program[1..]).args(["-c", &text, "sh"]).current_dir(&folder);
        let output = sh.env_clear().env("PATH", "/usr/bin:/bin").envs(env.clone()).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stdout), expected, "{program:?}: {output:?}");
    }
}

#[test]
fn a_real_shell_keeps_values_as_data_in_every_quoting() {
    for value in
        ["", "a  b", "*", "$(echo x)", "`echo x`", "'; echo x; '", "\"; echo x; \"", "\nE\necho x\n", "\\", "é"]
    {
        assert_kept_as_data(value);
    }
}

proptest! {
    #![proptest_config(seeded(16))]

    #[test]
    fn a_real_shell_keeps_any_value_as_data(value in r#"[ \t\n'"`$(){}\\;&|<>*?#~!aE]{0,12}"#) {
        assert_kept_as_data(&value);
    }
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn no_placeholder_is_lost_and_no_value_enters_the_text(written in r#"x([ \n'"`$(){}\[\]\\#@E-]|<<){0,24}"#) {
        if let Ok(command) = shell(&template(&written), |_| Some("VALUE".to_owned())) {
            prop_assert_eq!(command.text.matches("SW_V1").count(), written.matches('@').count());
            prop_assert!(!command.text.contains("VALUE"));
        }
    }
}

#[test]
fn a_place_that_cannot_keep_data_is_refused() {
    let deep = format!("echo {}@", "\"$(".repeat(10_000));
    for (written, expected) in [
        ("cat <<'E'\n@\nE", "end marker is quoted"),
        ("cat <<\\E\n@\nE", "end marker is quoted"),
        ("cat <<@\nx", "in the end marker"),
        ("echo $((1 + @))", "arithmetic"),
        ("echo \"$(( (1) + $(echo @) ))\"", "arithmetic"),
        ("((x = @))", "arithmetic"),
        ("echo $[@]", "arithmetic"),
        ("[[ 1 -eq @ ]]", "`[[ ]]`"),
        ("a[@]=1", "subscript"),
        ("echo ${x:@}", "`${ }`"),
        ("echo \\@", "backslash"),
        ("echo \"$@\"", "right after `$`"),
        ("echo $\\\n@", "right after `$`"),
        ("echo $'@'", "`$'…'`"),
        ("echo $'\\'' @", "shells read differently"),
        ("echo \"`echo @`\"", "backticks"),
        ("echo \"$(case a in a) echo @;; esac)\"", "`case`"),
        (&deep, "nested"),
    ] {
        let error = check_shell(&template(written)).expect_err(written).to_string();
        assert!(error.contains(expected), "{written}: {error}");
    }
}

#[test]
fn only_a_lone_input_is_itself_the_command() {
    let value = |_: &Placeholder| Some("make test".to_owned());
    assert_eq!(shell(&template("@\n"), value), Ok(ShellCommand { text: "make test\n".into(), env: Vec::new() }));
    let artifact = Template(vec![Part::Value(Placeholder::ArtifactText(NodeId::new("a")))]);
    assert_eq!(shell(&artifact, value).unwrap().text, "\"${SW_V1}\"");
}

#[test]
fn a_value_that_is_missing_or_cannot_be_passed_is_an_error() {
    let input = Placeholder::Input("v".into());
    assert_eq!(text(&template("@"), |_| None), Err(Error::Missing(input.clone())));
    for value in ["a\0b".to_owned(), "a".repeat(128 << 10)] {
        assert_eq!(shell(&template("echo @"), |_| Some(value.clone())), Err(Error::Unpassable(input.clone())));
    }
    let feedback = Template(vec![Part::Value(Placeholder::Feedback(NodeId::new("a")))]);
    assert_eq!(text(&feedback, |_| None), Ok(String::new()));
}

#[test]
fn a_value_is_not_scanned_again() {
    assert_eq!(text(&template("a @"), |_| Some("{{ inputs.v }}".into())).unwrap(), "a {{ inputs.v }}");
}

#[test]
fn a_value_handed_to_a_second_shell_draws_a_warning() {
    let warnings = |run: &str| {
        let run = run.replace('@', "{{ inputs.v }}");
        loaded(&format!("inputs: [v]\nnodes:\n- id: a\n  type: command\n  run: {run}")).warnings.len()
    };
    assert_eq!(["eval echo @", "bash -c 'echo @'", "sh -c 'echo \"$1\"' sh @", "echo @"].map(warnings), [1, 1, 0, 0]);
}

#[test]
fn missing_inputs_are_those_used_with_no_value() {
    let graph = graph(
        "{inputs: [given, preset, unused, b], defaults: {preset: ''}, nodes: [
           {id: n, prompt: '{{inputs.given}} {{inputs.preset}} {{inputs.b}}', cwd: '{{inputs.undeclared}}',
            expand: {use: plan-step, max: 1, with: {task: '{{inputs.a}}'}}}]}",
    );
    assert_eq!(missing_inputs(&graph, &[("given".into(), String::new())].into()), ["a", "b", "undeclared"]);
}
