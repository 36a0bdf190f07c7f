//! What the views show. Everything here only reads.

pub mod activity;
pub mod attention;
pub mod board;
pub mod changes;
pub mod chart;
pub mod costs;
pub mod diff;
pub mod digest;
pub mod inbox;
pub mod inspect;
pub mod offers;
pub mod overview;
pub mod prose;
pub mod stage;
pub mod status;
pub mod threads;
pub mod timeline;

#[cfg(test)]
pub(crate) mod testing;
#[cfg(test)]
mod tests;
