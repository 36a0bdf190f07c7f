//! The cache of gate runs that passed.

use anyhow::Result;
use serde_json::to_string;

use super::{Store, Tx};
use crate::model::ids::TreeId;

impl Store {
    pub fn is_green(&self, tree: &TreeId, commands: &[String]) -> Result<bool> {
        let sql = "SELECT EXISTS (SELECT 1 FROM green WHERE tree = ? AND commands = ?)";
        self.value(sql, [tree.as_str(), &to_string(commands)?])
    }
}

impl Tx<'_> {
    pub fn record_green(&self, tree: &TreeId, commands: &[String]) -> Result<()> {
        self.execute("INSERT OR IGNORE INTO green VALUES (?, ?)", [tree.as_str(), &to_string(commands)?]).map(drop)
    }
}
