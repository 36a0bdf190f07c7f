pub mod beads;
pub mod browser;
pub mod github;
pub mod model;
pub mod pids;
pub mod ran;
pub mod tools;
pub mod world;

pub use world::World;
