//! Filling in placeholders. A value is never scanned for more of them, and never enters the text of a command.

mod quoting;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::LazyLock;

use regex::Regex;

use self::quoting::Quoting;
use crate::model::graph::{Graph, Part, Placeholder, Template, with_items};

/// Linux refuses to start a program that has a variable of 128 KiB, name included.
const MAX_VARIABLE_BYTES: usize = 127 << 10;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("`{0}` has no value")]
    Missing(Placeholder),
    #[error("`{placeholder}` cannot be kept as data {place}; assign it to a shell variable first and use that")]
    Misplaced { placeholder: Placeholder, place: &'static str },
    #[error("the value of `{0}` holds a NUL byte or is over 127 KiB, so a command cannot take it; pass a path instead")]
    Unpassable(Placeholder),
}

/// What to run with `sh -c`, and the variables to add to its environment.
#[derive(Debug, PartialEq, Eq)]
pub struct ShellCommand {
    pub text: String,
    pub env: Vec<(String, String)>,
}

/// Fills in a prompt or a path. Feedback for which `values` has nothing is empty, as in a first round.
pub fn text(template: &Template, mut values: impl FnMut(&Placeholder) -> Option<String>) -> Result<String, Error> {
    let filled = template.0.iter().map(|part| match part {
        Part::Text(text) => Ok(text.clone()),
        Part::Value(placeholder) => value(placeholder, &mut values),
    });
    filled.collect()
}

/// Fills in `run` or `verify.command`, with each value in a variable `SW_V1`, `SW_V2` and so on.
///
/// A command that is nothing but one input is that input: whoever starts the run is supplying the command.
pub fn shell(
    command: &Template,
    mut values: impl FnMut(&Placeholder) -> Option<String>,
) -> Result<ShellCommand, Error> {
    let mut written = command.0.iter().filter(|part| !matches!(part, Part::Text(text) if text.trim().is_empty()));
    if let (Some(Part::Value(Placeholder::Input(_))), None) = (written.next(), written.next()) {
        return Ok(ShellCommand { text: text(command, values)?, env: Vec::new() });
    }

    let mut quotings = quoting::of(command)?.into_iter();
    let (mut text, mut env, mut names) = (String::new(), Vec::new(), HashMap::new());
    for part in &command.0 {
        let placeholder = match part {
            Part::Text(literal) => {
                text += literal;
                continue;
            }
            Part::Value(placeholder) => placeholder,
        };
        let name = names.entry(placeholder).or_insert_with(String::new);
        if name.is_empty() {
            let value = value(placeholder, &mut values)?;
            if value.len() > MAX_VARIABLE_BYTES || value.contains('\0') {
                return Err(Error::Unpassable(placeholder.clone()));
            }
            *name = format!("SW_V{}", env.len() + 1);
            env.push((name.clone(), value));
        }
        text += &match quotings.next().expect("there is a quoting for each placeholder") {
            Quoting::None => format!("\"${{{name}}}\""),
            Quoting::Double => format!("${{{name}}}"),
            Quoting::Single => format!("'\"${{{name}}}\"'"),
        };
    }
    Ok(ShellCommand { text, env })
}

pub fn used_inputs(graph: &Graph) -> BTreeSet<&String> {
    let used = with_items(&graph.nodes).flat_map(|node| node.templates()).flat_map(|(_, t)| t.placeholders());
    used.filter_map(|placeholder| if let Placeholder::Input(name) = placeholder { Some(name) } else { None }).collect()
}

/// The inputs that the graph uses and that have neither a value in `bound` nor a default, sorted.
pub fn missing_inputs(graph: &Graph, bound: &BTreeMap<String, String>) -> Vec<String> {
    let is_missing = |name: &&String| !bound.contains_key(*name) && !graph.defaults.contains_key(*name);
    used_inputs(graph).into_iter().filter(is_missing).cloned().collect()
}

/// Refuses a placeholder that stands where the shell would not keep its value as data.
pub(super) fn check_shell(command: &Template) -> Result<(), Error> {
    quoting::of(command).map(drop)
}

/// Whether a placeholder seems to be part of the script given to `eval` or `sh -c`, which parse it a second time.
pub(super) fn hands_value_to_a_shell(command: &Template) -> bool {
    static OPEN_SCRIPT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?-u:\b)(eval [^;&|\n]*|(ba|da|z)?sh +-[a-z]*c +('[^']*|"[^"]*)?)$"#).expect("the regex is valid")
    });
    command.0.windows(2).any(|pair| matches!(pair, [Part::Text(text), Part::Value(_)] if OPEN_SCRIPT.is_match(text)))
}

fn value(placeholder: &Placeholder, values: &mut impl FnMut(&Placeholder) -> Option<String>) -> Result<String, Error> {
    values(placeholder)
        .or_else(|| matches!(placeholder, Placeholder::Feedback(_)).then(String::new))
        .ok_or_else(|| Error::Missing(placeholder.clone()))
}
