//! Printing. Text from users and agents is made printable here, so that it cannot drive a terminal.

use std::io::Write;
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};

use anstyle::{AnsiColor, Style};
use anyhow::Result;
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use super::Global;
use crate::model::failure::hint_of;
use crate::model::task::TaskState;
use crate::model::text::printable;
use crate::sys::stdio;

const HEADING: Style = Style::new().bold();

static HIDES_NOTES: AtomicBool = AtomicBool::new(false);
static HIDES_PAGES: AtomicBool = AtomicBool::new(false);

/// Silences notes, and with `wholly` all text on stdout too.
pub fn be_quiet(wholly: bool) {
    HIDES_NOTES.store(true, Ordering::Relaxed);
    HIDES_PAGES.store(wholly, Ordering::Relaxed);
}

pub fn is_quiet() -> bool {
    HIDES_NOTES.load(Ordering::Relaxed)
}

/// Text for stdout, written in one piece.
#[derive(Default)]
pub struct Page {
    text: String,
    has_colour: Option<bool>,
}

/// A table's cell.
pub struct Cell(String, Style);

impl<T: ToString> From<T> for Cell {
    fn from(value: T) -> Self {
        Self(printable(&value.to_string()).replace(['\n', '\t'], " "), Style::new())
    }
}

pub fn state_cell(state: TaskState) -> Cell {
    let colour = match state {
        TaskState::Running => Some(AnsiColor::Cyan),
        TaskState::NeedsYou => Some(AnsiColor::Yellow),
        TaskState::Done | TaskState::Landed => Some(AnsiColor::Green),
        TaskState::Failed => Some(AnsiColor::Red),
        TaskState::Pending | TaskState::Waiting | TaskState::Stopped | TaskState::Dropped => None,
    };
    Cell(state.to_string(), Style::new().fg_color(colour.map(Into::into)))
}

impl Page {
    pub fn line(&mut self, text: impl AsRef<str>) -> &mut Self {
        self.text.extend([&printable(text.as_ref()), "\n"]);
        self
    }

    pub fn indented(&mut self, text: &str) -> &mut Self {
        for line in text.lines() {
            self.line(format!("  {line}").trim_end());
        }
        self
    }

    pub fn heading(&mut self, text: &str) -> &mut Self {
        if !self.text.is_empty() {
            self.text.push('\n');
        }
        self.styled(&printable(text), HEADING);
        self.line("")
    }

    /// Columns are as wide as their widest cell.
    pub fn table(&mut self, indent: &str, rows: impl IntoIterator<Item = Vec<Cell>>) -> &mut Self {
        let rows: Vec<Vec<Cell>> = rows.into_iter().collect();
        let width_of = |column: usize| rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.0.width()).max();
        let widths: Vec<usize> = (0..).map_while(width_of).collect();
        for row in &rows {
            self.text.push_str(indent);
            for (Cell(text, style), width) in row.iter().zip(&widths) {
                self.styled(text, *style);
                self.text.extend(std::iter::repeat_n(' ', width + 2 - text.width()));
            }
            self.text.truncate(self.text.trim_end_matches(' ').len());
            self.text.push('\n');
        }
        self
    }

    fn styled(&mut self, text: &str, style: Style) {
        let wants_colour = || anstream::AutoStream::choice(&std::io::stdout()) != anstream::ColorChoice::Never;
        let style = if *self.has_colour.get_or_insert_with(wants_colour) { style } else { Style::new() };
        self.text.push_str(&format!("{style}{text}{style:#}"));
    }

    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    pub fn print_to_stderr(&self) -> Result<()> {
        Ok(anstream::stderr().write_all(self.text.as_bytes())?)
    }

    pub fn print(&self) -> Result<()> {
        if HIDES_PAGES.load(Ordering::Relaxed) { Ok(()) } else { Ok(stdio::write_out(&self.text)?) }
    }
}

pub fn say(text: impl AsRef<str>) -> Result<()> {
    Page::default().line(text).print()
}

pub fn json(data: &impl Serialize) -> Result<()> {
    Ok(stdio::write_out(serde_json::to_string(data)? + "\n")?)
}

impl Global {
    /// Prints the data as JSON if that was asked for, and otherwise as `describe` sets it out.
    pub fn print(&self, data: &impl Serialize, describe: impl FnOnce(&mut Page)) -> Result<()> {
        if self.json {
            return json(data);
        }
        let mut page = Page::default();
        describe(&mut page);
        page.print()
    }

    /// Prints the data as JSON if that was asked for, and otherwise one line.
    pub fn say(&self, data: &impl Serialize, line: impl AsRef<str>) -> Result<()> {
        if self.json { json(data) } else { say(line) }
    }
}

fn to_stderr(label: &str, colour: AnsiColor, text: &str) {
    let style = colour.on_default().bold();
    // There is nowhere left to report a failure of stderr.
    let _ = writeln!(anstream::stderr(), "{style}{label}:{style:#} {}", printable(text));
}

pub fn note(text: &str) {
    if !HIDES_NOTES.load(Ordering::Relaxed) {
        to_stderr("note", AnsiColor::Yellow, text);
    }
}

/// The one place where an error is printed and given its exit status.
pub fn fail(error: &anyhow::Error) -> ExitCode {
    const AS_IF_BY_SIGPIPE: u8 = 141;
    if error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe) {
        return AS_IF_BY_SIGPIPE.into();
    }
    // The stderr of a runner or the coordinator is a log file.
    to_stderr("error", AnsiColor::Red, &crate::sys::environment::redact(&format!("{error:#}")));
    let of_damage =
        || crate::store::damage::is_damage(error).then_some("`sw doctor` says what is damaged, and what to do");
    if let Some(hint) = hint_of(error).or_else(of_damage) {
        to_stderr("hint", AnsiColor::Cyan, hint);
    }
    ExitCode::FAILURE
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_line_up_after_wide_characters() {
        let mut page = Page { has_colour: Some(false), ..Page::default() };
        page.table("", [["修正", "a"], ["fix", "b"]].map(|row| Vec::from(row.map(Cell::from))));
        assert_eq!(page.text, "修正  a\nfix   b\n");
    }
}
