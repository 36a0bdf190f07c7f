//! What people and agents do to tasks. Every interface calls these same functions.

pub mod approval;
pub mod attach;
pub mod claim;
pub mod clean;
pub mod restore;
pub mod resume;
pub mod stop;
pub mod wait;
