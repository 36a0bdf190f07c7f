//! Turns "run this" and "write that" into a call of a tool that the CLI offers.

use serde_json::{Value, json};

/// A tool that a request offers.
pub struct Tool<'a> {
    name: &'a str,
    /// The JSON Schema of its input. Null for a tool that takes free text.
    schema: &'a Value,
}

impl<'a> Tool<'a> {
    pub fn declared(declaration: &'a Value, schema_field: &str) -> Option<Self> {
        Some(Self { name: declaration["name"].as_str()?, schema: &declaration[schema_field] })
    }

    fn takes(&self, parameter: &str) -> bool {
        self.schema["properties"].get(parameter).is_some()
    }
}

pub struct Call {
    pub name: String,
    /// An object, or a string for a tool that takes free text.
    pub input: Value,
}

/// Each shell tool with its parameter for the command.
const SHELLS: [(&str, &str); 5] = [
    ("Bash", "command"),              // Claude Code
    ("bash", "command"),              // Copilot, OpenCode, Pi, Sapling
    ("exec_command", "cmd"),          // Codex
    ("run_shell_command", "command"), // Gemini
    ("shell", "command"),             // Goose
];

/// Each file-writing tool with its parameters for the path and the content.
const WRITERS: [(&str, &str, &str); 6] = [
    ("Write", "file_path", "content"),      // Claude Code
    ("create", "path", "file_text"),        // Copilot
    ("write", "filePath", "content"),       // OpenCode
    ("write", "file_path", "content"),      // Sapling
    ("write", "path", "content"),           // Goose, Pi
    ("write_file", "file_path", "content"), // Gemini
];

/// Codex writes files only by patch.
const PATCHER: &str = "apply_patch";

/// With most models, Codex offers its tools only as functions for the JavaScript that this tool runs.
const INTERPRETER: &str = "exec";

pub struct Toolbox<'a>(pub Vec<Tool<'a>>);

impl Toolbox<'_> {
    pub fn shell(&self, command: &str) -> Result<Call, String> {
        let offered = SHELLS.iter().find_map(|(name, parameter)| Some((self.get(name)?, *parameter)));
        match offered {
            Some((tool, parameter)) => {
                let mut input = json!({parameter: command});
                if tool.takes("description") {
                    input["description"] = "Run a command".into();
                }
                Ok(self.call(tool.name, input))
            }
            None if self.offers(INTERPRETER) => Ok(self.call("exec_command", json!({"cmd": command}))),
            None => Err(self.lacks("shell")),
        }
    }

    pub fn write(&self, path: &str, content: &str) -> Result<Call, String> {
        let offered = WRITERS.into_iter().find(|(name, path, _)| self.get(name).is_some_and(|tool| tool.takes(path)));
        match offered {
            Some((name, path_parameter, content_parameter)) => {
                Ok(self.call(name, json!({path_parameter: path, content_parameter: content})))
            }
            None if self.offers(PATCHER) || self.offers(INTERPRETER) => {
                let added: String = content.lines().map(|line| format!("+{line}\n")).collect();
                Ok(self.call(PATCHER, format!("*** Begin Patch\n*** Add File: {path}\n{added}*** End Patch\n").into()))
            }
            None => Err(self.lacks("file-writing")),
        }
    }

    pub fn call(&self, name: &str, input: Value) -> Call {
        if self.offers(INTERPRETER) && !self.offers(name) {
            // Only what the program passes to `text` comes back to the model.
            let program = format!("const result = await tools.{name}({input});\ntext(result);");
            Call { name: INTERPRETER.to_owned(), input: program.into() }
        } else {
            Call { name: name.to_owned(), input }
        }
    }

    fn get(&self, name: &str) -> Option<&Tool<'_>> {
        self.0.iter().find(|tool| tool.name == name)
    }

    fn offers(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    fn lacks(&self, kind: &str) -> String {
        let names: Vec<_> = self.0.iter().map(|tool| tool.name).collect();
        format!("the request offers no {kind} tool, only {names:?}")
    }
}
