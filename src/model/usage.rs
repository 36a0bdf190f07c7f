//! Tokens and dollars.

use std::fmt;
use std::ops::{Add, Sub};

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    /// Not counting `cached_tokens`.
    pub input_tokens: u64,
    pub cached_tokens: u64,
    pub output_tokens: u64,
    /// `None` is unknown, which is not the same as free.
    pub usd: Option<f64>,
}

impl Usage {
    pub fn tokens(&self) -> u64 {
        self.input_tokens + self.cached_tokens + self.output_tokens
    }
}

/// The dollars of a sum are those that are known.
impl Add for Usage {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self {
            input_tokens: self.input_tokens + other.input_tokens,
            cached_tokens: self.cached_tokens + other.cached_tokens,
            output_tokens: self.output_tokens + other.output_tokens,
            usd: self.usd.into_iter().chain(other.usd).reduce(f64::add),
        }
    }
}

impl Sub for Usage {
    type Output = Self;
    fn sub(self, earlier: Self) -> Self {
        Self {
            input_tokens: self.input_tokens.saturating_sub(earlier.input_tokens),
            cached_tokens: self.cached_tokens.saturating_sub(earlier.cached_tokens),
            output_tokens: self.output_tokens.saturating_sub(earlier.output_tokens),
            usd: self.usd.map(|usd| usd - earlier.usd.unwrap_or(0.0)),
        }
    }
}

/// Dollars for display.
pub struct Dollars(pub Option<f64>);

impl fmt::Display for Dollars {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            None => f.pad("unknown"),
            Some(usd) if usd > 0.0 && usd < 0.01 => f.pad(&format!("${usd:.4}")),
            Some(usd) => f.pad(&format!("${usd:.2}")),
        }
    }
}

/// What counts against a task's budget.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Spent {
    pub usd: f64,
    pub unpriced_tokens: u64,
}
