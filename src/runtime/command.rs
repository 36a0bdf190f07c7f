//! Any program: the prompt or the mail on stdin, and a clean exit for a claim.

use anyhow::Result;

use super::{
    Adapter, Additions, Confine, Ending, Features, Grants, Honoured, Input, Invocation, Launch, Memory, Reader, Signal,
};
use crate::model::text::tail;
use crate::sys::environment::Changes;
use crate::sys::process::Exit;

pub struct AnyCommand;

impl Adapter for AnyCommand {
    fn program(&self) -> Option<&'static str> {
        None
    }

    fn features(&self) -> Features {
        Features {
            memory: Memory::Program,
            claims_by_exit: true,
            takes_instructions: false,
            confinement: Confine::Whole,
        }
    }

    fn launch(&self, launch: &Launch) -> Result<Invocation> {
        let mut environment = Changes::default();
        match launch.model {
            Some(model) => environment.set("SW_MODEL", model),
            None => environment.remove("SW_MODEL"),
        };
        Ok(Invocation { args: Vec::new(), environment, input: Input::Prompt, reader: Box::<PlainText>::default() })
    }

    fn launch_plain(&self, launch: &Launch, _: &Grants) -> Result<Option<Invocation>> {
        self.launch(launch).map(Some)
    }

    /// What the options mean is up to the program, as with the model.
    fn honour(&self, grants: &Grants) -> Honoured {
        if grants.subagent.is_some() {
            return Err("agent");
        }
        let mut added = Additions::default();
        added.environment.set("SW_ALLOWED_TOOLS", grants.allowed_tools.join(","));
        added
            .environment
            .set("SW_PERMISSION_MODE", grants.permission_mode.map(|mode| mode.to_string()).unwrap_or_default());
        Ok(added)
    }
}

/// Takes the end of stdout for the reply.
#[derive(Default)]
pub(super) struct PlainText(String);

const REPLY_LIMIT: usize = 1 << 20;

impl Reader for PlainText {
    fn line(&mut self, line: &str) -> Vec<Signal> {
        self.0.extend([line, "\n"]);
        if self.0.len() > 2 * REPLY_LIMIT {
            self.0 = tail(&self.0, REPLY_LIMIT).into_owned() + "\n";
        }
        Vec::new()
    }

    fn finish(&mut self, exit: Exit, stderr: &str) -> Ending {
        match exit {
            Exit::Code(0) => Ending::Clean { reply: self.0.trim_end().to_owned() },
            _ => Ending::unexplained(exit, &tail(if stderr.trim().is_empty() { &self.0 } else { stderr }, 1000)),
        }
    }
}
