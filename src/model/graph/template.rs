//! Text with placeholders in it.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::NodeId;

/// Text whose placeholders were found when it was loaded. It is never scanned again.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Template(pub Vec<Part>);

impl Template {
    pub fn literal(text: impl Into<String>) -> Self {
        Self(vec![Part::Text(text.into())])
    }

    pub fn placeholders(&self) -> impl Iterator<Item = &Placeholder> {
        self.0.iter().filter_map(|part| if let Part::Value(placeholder) = part { Some(placeholder) } else { None })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    Text(String),
    Value(Placeholder),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Placeholder {
    Input(String),
    ArtifactPath(NodeId),
    ArtifactText(NodeId),
    Feedback(NodeId),
    /// A field of an expansion's item. It occurs only in `Expand::nodes`.
    ItemField(String),
}

impl fmt::Display for Placeholder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Input(name) => write!(f, "{{{{ inputs.{name} }}}}"),
            Self::ArtifactPath(id) => write!(f, "{{{{ artifacts.{id} }}}}"),
            Self::ArtifactText(id) => write!(f, "{{{{ artifacts.{id} | inline }}}}"),
            Self::Feedback(id) => write!(f, "{{{{ feedback.{id} }}}}"),
            Self::ItemField(name) => write!(f, "{{{{ with.{name} }}}}"),
        }
    }
}
