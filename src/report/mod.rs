//! What the views show. Everything here only reads.

pub mod attention;
pub mod diff;
pub mod doctor;
mod leftovers;
pub mod status;
