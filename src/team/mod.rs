//! What people and agents do to tasks. Every interface calls these same functions.

pub mod attach;
pub mod claim;
pub mod clean;
pub mod resume;
pub mod review;
pub mod stop;
pub mod wait;
