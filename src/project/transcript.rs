//! All that an agent's processes printed, kept in a file in its folder.

use std::io::{Read, Seek, SeekFrom};

use anyhow::Result;

use super::Project;
use crate::model::ids::AgentName;

/// The file in an agent's folder that holds all that its processes printed.
pub const TRANSCRIPT: &str = "transcript.log";

/// The last `bytes` or so of what the agent's processes printed.
pub fn tail(project: &Project, agent: &AgentName, bytes: u64) -> Result<String> {
    let mut tail = Vec::new();
    if let Ok(mut file) = std::fs::File::open(project.agent_dir(agent)?.join(TRANSCRIPT)) {
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(bytes)))?;
        file.read_to_end(&mut tail)?;
    }
    Ok(String::from_utf8_lossy(&tail).into_owned())
}
