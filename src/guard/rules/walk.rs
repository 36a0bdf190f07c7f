//! Walks a script in the order that a shell would run it, keeping track of its folder and variables.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use brush_parser::ast::{
    AndOr, AndOrList, Assignment, AssignmentName, AssignmentValue, Command, CommandPrefixOrSuffixItem as Item,
    CompoundCommand, CompoundList, ExtendedTestExpr, ForClauseCommand, IoFileRedirectKind, IoFileRedirectTarget,
    IoRedirect, Pipeline, RedirectList, SeparatorOperator, SimpleCommand,
};

use super::flatten::{Hole, flatten};
use super::places::{Change, Places};
use super::syntax::{MAX_DEPTH, TOO_DEEP, parse};
use super::{Refusal, SOME_TEMP_PATH, UNKNOWN, Verdict};

const MAX_SCRIPT_BYTES: usize = 1 << 20;
/// Bounds all work together, in about bytes, since variables, loops and `eval` multiply a short script.
const MAX_WORK: usize = 16 << 20;
/// What parsing a byte, and copying a variable, count as.
const PARSE_WORK: usize = 16;
/// After this many turns of `for` loops, a body is judged once with its variable unknown.
const MAX_LOOP_TURNS: usize = 64;

/// What a command prints, as far as that can be told. It matters where it is used as a path or as a script.
pub type Output = String;

pub struct Shell<'a> {
    pub places: Places<'a>,
    pub holes: Vec<Hole>,
    /// Those that are missing are unknown. `PWD` is the current folder.
    variables: BTreeMap<Rc<str>, Rc<str>>,
    depth: usize,
    work: usize,
    loop_turns: usize,
}

impl<'a> Shell<'a> {
    pub fn new(places: Places<'a>, cwd: &Path, home: Option<&Path>) -> Self {
        let mut shell =
            Self { places, holes: Vec::new(), variables: BTreeMap::new(), depth: 0, work: 0, loop_turns: 0 };
        shell.set("PWD", &cwd.to_string_lossy());
        shell.set("HOME", &home.map_or(UNKNOWN.into(), Path::to_string_lossy));
        shell.set("TMPDIR", SOME_TEMP_PATH);
        shell
    }

    pub fn get(&self, name: &str) -> &str {
        self.variables.get(name).map_or(UNKNOWN, |value| value)
    }

    pub fn set(&mut self, name: &str, value: &str) {
        self.variables.insert(name.into(), value.into());
    }

    /// The path that `word` names from the current folder.
    pub fn path(&self, word: &str) -> PathBuf {
        if word.starts_with(UNKNOWN) { word.into() } else { Path::new(self.get("PWD")).join(word) }
    }

    pub fn change(&mut self, word: &str, change: Change) -> Verdict {
        let path = self.path(word);
        self.spend(path.as_os_str().len() * PARSE_WORK)?;
        self.places.check(&path, change)
    }

    pub fn spend(&mut self, work: usize) -> Verdict {
        self.work += work;
        if self.work > MAX_WORK { Err(Refusal::TooBig { limit: "it expands to too much" }) } else { Ok(()) }
    }

    /// Counts one level of a script or a command inside another.
    pub fn deeper<T>(&mut self, judge: impl FnOnce(&mut Self) -> Verdict<T>) -> Verdict<T> {
        // Wrappers, compound commands and scripts in strings all count here, each also under a limit of its own.
        if self.depth > 2 * MAX_DEPTH {
            return Err(TOO_DEEP);
        }
        self.depth += 1;
        let verdict = judge(self);
        self.depth -= 1;
        verdict
    }

    /// Judges something whose `cd` and assignments end with it.
    pub fn subshell<T>(&mut self, judge: impl FnOnce(&mut Self) -> Verdict<T>) -> Verdict<T> {
        self.spend(self.variables.len() * PARSE_WORK)?;
        let before = self.variables.clone();
        let verdict = judge(self);
        self.variables = before;
        verdict
    }

    /// Judges something that may or may not run. Whatever it sets is unknown afterwards.
    fn perhaps<T>(&mut self, judge: impl FnOnce(&mut Self) -> Verdict<T>) -> Verdict {
        let after = self.subshell(|shell| judge(shell).map(|_| std::mem::take(&mut shell.variables)))?;
        self.variables.retain(|name, value| after.get(name) == Some(value));
        Ok(())
    }

    pub fn script(&mut self, script: &str) -> Verdict<Output> {
        if script.len() > MAX_SCRIPT_BYTES {
            return Err(Refusal::TooBig { limit: "over 1 MiB" });
        }
        self.spend(script.len())?;
        let flat = flatten(script.trim_start_matches('\u{feff}'), &mut self.holes);
        match flat.and_then(|flat| self.flat_script(&flat)) {
            // The missing piece of an `eval` may be what closes a quote.
            Err(Refusal::Unreadable { .. }) if script.contains(UNKNOWN) => Ok(UNKNOWN.into()),
            verdict => verdict,
        }
    }

    pub fn flat_script(&mut self, flat: &str) -> Verdict<Output> {
        self.spend(flat.len() * PARSE_WORK)?;
        let program = parse(flat)?;
        self.deeper(|shell| program.complete_commands.iter().map(|list| shell.list(list)).collect())
    }

    fn list(&mut self, list: &CompoundList) -> Verdict<Output> {
        let outputs = list.0.iter().map(|item| match item.1 {
            SeparatorOperator::Sequence => self.and_or(&item.0),
            SeparatorOperator::Async => self.subshell(|shell| shell.and_or(&item.0)),
        });
        outputs.collect()
    }

    fn and_or(&mut self, list: &AndOrList) -> Verdict<Output> {
        let mut output = self.pipeline(&list.first)?;
        for next in &list.additional {
            match next {
                AndOr::And(pipeline) => output += &self.pipeline(pipeline)?,
                AndOr::Or(pipeline) => self.perhaps(|shell| shell.pipeline(pipeline))?,
            }
        }
        Ok(output)
    }

    fn pipeline(&mut self, pipeline: &Pipeline) -> Verdict<Output> {
        match pipeline.seq.as_slice() {
            [only] => self.command(only, UNKNOWN.into()),
            all => all.iter().try_fold(UNKNOWN.into(), |input, next| self.subshell(|shell| shell.command(next, input))),
        }
    }

    fn command(&mut self, command: &Command, input: Output) -> Verdict<Output> {
        self.spend(PARSE_WORK)?;
        match command {
            Command::Simple(simple) => return self.simple(simple, input),
            Command::Compound(compound, redirects) => {
                self.redirects(redirects.as_ref())?;
                self.deeper(|shell| shell.compound(compound))?;
            }
            // Judged where it is defined, with its arguments unknown.
            Command::Function(function) => self.perhaps(|shell| {
                shell.redirects(function.body.1.as_ref())?;
                shell.deeper(|shell| shell.compound(&function.body.0))
            })?,
            Command::ExtendedTest(test, redirects) => {
                self.redirects(redirects.as_ref())?;
                self.test(&test.expr)?;
            }
        }
        Ok(UNKNOWN.into())
    }

    fn compound(&mut self, compound: &CompoundCommand) -> Verdict {
        match compound {
            CompoundCommand::BraceGroup(group) => self.list(&group.list).map(drop),
            CompoundCommand::Subshell(subshell) => self.list_in_subshell(&subshell.list),
            CompoundCommand::Coprocess(coprocess) => {
                self.subshell(|shell| shell.command(&coprocess.body, UNKNOWN.into()).map(drop))
            }
            CompoundCommand::Arithmetic(arithmetic) => self.document(&arithmetic.expr.value).map(drop),
            CompoundCommand::ArithmeticForClause(clause) => {
                clause.initializer.iter().try_for_each(|header| self.document(&header.value).map(drop))?;
                self.perhaps(|shell| shell.list(&clause.body.list))
            }
            CompoundCommand::ForClause(clause) => self.for_loop(clause),
            CompoundCommand::WhileClause(clause) | CompoundCommand::UntilClause(clause) => {
                self.branch(Some(&clause.0), &clause.1.list)
            }
            CompoundCommand::IfClause(clause) => {
                self.branch(Some(&clause.condition), &clause.then)?;
                clause.elses.iter().flatten().try_for_each(|other| self.branch(other.condition.as_ref(), &other.body))
            }
            CompoundCommand::CaseClause(clause) => {
                self.word(&clause.value.value)?;
                clause.cases.iter().filter_map(|case| case.cmd.as_ref()).try_for_each(|body| self.branch(None, body))
            }
        }
    }

    fn list_in_subshell(&mut self, list: &CompoundList) -> Verdict {
        self.deeper(|shell| shell.subshell(|shell| shell.list(list).map(drop)))
    }

    fn branch(&mut self, condition: Option<&CompoundList>, body: &CompoundList) -> Verdict {
        condition.map(|condition| self.list(condition)).transpose()?;
        self.perhaps(|shell| shell.list(body))
    }

    fn for_loop(&mut self, clause: &ForClauseCommand) -> Verdict {
        let mut values = Vec::new();
        for word in clause.values.iter().flatten() {
            values.extend(self.fields(&word.value)?);
        }
        self.loop_turns += values.len();
        if values.is_empty() || self.loop_turns > MAX_LOOP_TURNS {
            values = vec![UNKNOWN.into()];
        }
        values.iter().try_for_each(|value| {
            self.set(&clause.variable_name, value);
            self.branch(None, &clause.body.list)
        })
    }

    fn test(&mut self, test: &ExtendedTestExpr) -> Verdict {
        match test {
            ExtendedTestExpr::And(left, right) | ExtendedTestExpr::Or(left, right) => {
                self.test(left).and_then(|()| self.test(right))
            }
            ExtendedTestExpr::Not(inner) | ExtendedTestExpr::Parenthesized(inner) => self.test(inner),
            ExtendedTestExpr::UnaryTest(_, word) => self.word(&word.value).map(drop),
            ExtendedTestExpr::BinaryTest(_, left, right) => {
                self.word(&left.value).and_then(|_| self.word(&right.value)).map(drop)
            }
        }
    }

    fn simple(&mut self, command: &SimpleCommand, mut input: Output) -> Verdict<Output> {
        let mut assignments = Vec::new();
        let mut argv = Vec::new();
        for item in command.prefix.iter().flat_map(|prefix| &prefix.0) {
            match item {
                Item::AssignmentWord(assignment, _) => assignments.push(self.assignment(assignment)?),
                other => self.item(other, &mut argv, &mut input)?,
            }
        }
        if let Some(name) = &command.word_or_name {
            argv.extend(self.fields(&name.value)?);
        }
        for item in command.suffix.iter().flat_map(|suffix| &suffix.0) {
            self.item(item, &mut argv, &mut input)?;
        }
        if assignments.is_empty() {
            return self.run(&argv, input);
        }
        if argv.is_empty() {
            self.assign(&assignments);
            return Ok(Output::new());
        }
        self.subshell(|shell| {
            shell.assign(&assignments);
            shell.run(&argv, input)
        })
    }

    fn item(&mut self, item: &Item, argv: &mut Vec<String>, input: &mut Output) -> Verdict {
        match item {
            Item::Word(word) => argv.extend(self.fields(&word.value)?),
            Item::AssignmentWord(assignment, _) => argv.push(self.assignment(assignment)?),
            Item::IoRedirect(redirect) => self.redirect(redirect, input)?,
            Item::ProcessSubstitution(_, subshell) => {
                self.list_in_subshell(&subshell.list)?;
                argv.push("/dev/fd/63".into());
            }
        }
        Ok(())
    }

    /// Expands an assignment to `NAME=VALUE`.
    fn assignment(&mut self, assignment: &Assignment) -> Verdict<String> {
        let value = match &assignment.value {
            AssignmentValue::Scalar(word) => self.word(&word.value)?,
            AssignmentValue::Array(elements) => {
                elements.iter().try_for_each(|(_, word)| self.word(&word.value).map(drop))?;
                UNKNOWN.into()
            }
        };
        Ok(match &assignment.name {
            AssignmentName::VariableName(name) if !assignment.append => format!("{name}={value}"),
            AssignmentName::VariableName(name) | AssignmentName::ArrayElementName(name, _) => {
                format!("{name}={UNKNOWN}")
            }
        })
    }

    /// Carries out those of `words` that have the form `NAME=VALUE`.
    pub fn assign(&mut self, words: &[String]) {
        for (name, value) in words.iter().filter_map(|word| word.split_once('=')) {
            self.set(name, value);
        }
    }

    fn redirects(&mut self, redirects: Option<&RedirectList>) -> Verdict {
        let mut all = redirects.iter().flat_map(|list| &list.0);
        all.try_for_each(|redirect| self.redirect(redirect, &mut Output::new()))
    }

    fn redirect(&mut self, redirect: &IoRedirect, input: &mut Output) -> Verdict {
        use IoFileRedirectKind::{DuplicateInput, DuplicateOutput, Read};
        use IoFileRedirectTarget::{Duplicate, Fd, Filename, ProcessSubstitution};
        match redirect {
            IoRedirect::HereString(_, word) => *input = self.word(&word.value)?,
            IoRedirect::HereDocument(..) => return Err(Refusal::unreadable("a misplaced here-document")),
            IoRedirect::File(_, _, Fd(_)) => {}
            IoRedirect::File(_, _, ProcessSubstitution(_, subshell)) => self.list_in_subshell(&subshell.list)?,
            IoRedirect::File(_, Read | DuplicateInput, Filename(word) | Duplicate(word)) => {
                self.word(&word.value)?;
                *input = UNKNOWN.into();
            }
            IoRedirect::File(_, DuplicateOutput, Duplicate(word))
                if word.value.chars().all(|c| c.is_ascii_digit() || c == '-') => {}
            IoRedirect::File(_, _, Filename(word) | Duplicate(word)) | IoRedirect::OutputAndError(word, _) => {
                let target = self.word(&word.value)?;
                self.change(&target, Change::Content)?;
            }
        }
        Ok(())
    }
}
