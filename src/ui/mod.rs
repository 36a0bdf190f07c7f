//! The dashboard and the web page. Both show what `report` works out, and act through `act`.

pub mod act;
pub mod dashboard;
mod pulse;
pub mod web;
