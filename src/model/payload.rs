//! The payload that each type of message may carry.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::failure::failure;
use super::message::MessageType;

macro_rules! payloads {
    ($($kind:ident { $($field:ident: $type:ty),* })*) => {
        $(
            #[derive(Debug, Serialize, Deserialize)]
            #[serde(rename_all = "camelCase", deny_unknown_fields)]
            pub struct $kind { $(pub $field: $type),* }
        )*

        fn check_shape(kind: MessageType, payload: &Value) -> Result<(), String> {
            match kind {
                $(MessageType::$kind => {
                    serde_path_to_error::deserialize::<_, $kind>(payload).map(drop).map_err(|error| error.to_string())
                })*
                _ => Err("this type takes no payload".to_owned()),
            }
        }
    };
}

payloads! {
    Dispatch {
        task_id: String, spec_path: String, capability: String, file_scope: Vec<String>,
        skip_scouts: Option<bool>, skip_review: Option<bool>, max_agents: Option<u32>
    }
    Assign { task_id: String, spec_path: String, worker_name: String, branch: String }
    WorkerDone { task_id: String, branch: String, exit_code: i32, files_modified: Vec<String> }
    WorkerDied {
        agent_name: String, capability: String, task_id: String, reason: String, last_activity: String,
        terminated_by: Terminator
    }
    MergeReady { branch: String, task_id: String, agent_name: String, files_modified: Vec<String> }
    Merged { branch: String, task_id: String, tier: MergeTier }
    MergeFailed { branch: String, task_id: String, conflict_files: Vec<String>, error_message: String }
    Escalation { severity: Severity, task_id: Option<String>, context: String }
    HealthCheck { agent_name: String, check_type: CheckType }
    DecisionGate { options: Vec<String>, context: String, deadline: Option<String> }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Terminator {
    Tier0,
    Tier1,
    Runner,
}

/// sw's tiers, under their own names or the ones that Overstory gives them.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum MergeTier {
    #[serde(alias = "clean-merge")]
    Clean,
    #[serde(alias = "auto-resolve")]
    Structural,
    #[serde(alias = "ai-resolve")]
    Ai,
    #[serde(alias = "reimagine")]
    Reimplement,
    Human,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Warning,
    Error,
    Critical,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CheckType {
    Liveness,
    Readiness,
}

pub fn validate(kind: MessageType, payload: &Value) -> anyhow::Result<()> {
    // serde would also take a struct's fields as an array.
    let checked = if payload.is_object() { check_shape(kind, payload) } else { Err("it is not an object".to_owned()) };
    checked.map_err(|cause| {
        failure(format!("the payload does not fit the type `{kind}`: {cause}"), "correct it, or leave --payload out")
    })
}
