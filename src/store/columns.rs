//! How the model's types are written in columns.

use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ToSql, ValueRef};

use crate::model::agent::{Cause, Orders, Progress};
use crate::model::event::EventKind;
use crate::model::ids::{
    AgentName, CommitId, EventId, LandingId, MessageId, RuntimeName, SlotId, TaskId, TmuxSession, Token, TurnId,
};
use crate::model::landing::{Course, LandingState, Request, Tier};
use crate::model::message::{MessageType, Priority};
use crate::model::note::{Labels, NoteState};
use crate::model::pull::Pull;
use crate::model::run::{Member, RunId, Spec, Terms};
use crate::model::task::TaskState;
use crate::model::ticket::{Deed, IssueId};
use crate::model::time::Moment;
use crate::model::turn::{Interrupt, Outcome};

macro_rules! columns {
    ($($type:ty),* => |$this:ident| $write:expr, |$value:ident| $read:expr) => {$(
        impl ToSql for $type {
            fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
                let $this = self;
                $write.to_sql(column)
            }
        }

        impl FromSql for $type {
            fn column_result($value: ValueRef<'_>) -> FromSqlResult<Self> {
                $read
            }
        }
    )*};
}

columns!(EventId, LandingId, MessageId, Moment, RunId, SlotId, TaskId, TurnId => |id| id.0, |value| value.as_i64().map(Self));

columns!(AgentName, CommitId, RuntimeName, TmuxSession, Token => |name| name.as_str(), |value| value.as_str().map(Self::new));

columns!(
    Deed, EventKind, LandingState, MessageType, NoteState, Priority, super::SlotState, TaskState, Tier
    => |word| word.to_string(), |value| value.as_str()?.parse().map_err(FromSqlError::other)
);

columns!(
    Cause, Course, Interrupt, IssueId, Labels, Member, Orders, Outcome, Progress, Pull, Request, Spec, Terms
    => |record| serde_json::to_string(record).map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?,
       |value| serde_json::from_str(value.as_str()?).map_err(FromSqlError::other)
);

#[cfg(test)]
mod tests {
    use crate::model::config::Complexity;
    use crate::model::turn::Outcome;

    #[test]
    fn earlier_forms_of_stored_json_still_read() {
        let levels: [Complexity; 4] = serde_json::from_str(r#"["low", "medium", "high", "2"]"#).unwrap();
        assert_eq!(levels.map(String::from), ["1", "2", "3", "2"]);
        let blocked: Outcome = serde_json::from_str(r#"{"kind": "blocked", "why": "no room"}"#).unwrap();
        assert_eq!(blocked, Outcome::Blocked("no room".to_owned().into()));
    }
}
