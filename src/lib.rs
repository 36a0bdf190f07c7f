//! A swarm coordinator for coding agents.
