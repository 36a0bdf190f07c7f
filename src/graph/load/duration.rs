//! Durations in Go's syntax, such as `90s`, `1h30m` and `1.5h`.

use std::time::Duration;

const NANOS_PER_UNIT: [(&str, f64); 8] =
    [("ns", 1.0), ("us", 1e3), ("µs", 1e3), ("μs", 1e3), ("ms", 1e6), ("s", 1e9), ("m", 60e9), ("h", 3600e9)];

/// The duration, if `text` is one and is above zero.
pub fn parse(text: &str) -> Option<Duration> {
    let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
    let (mut rest, mut nanos) = (text.strip_prefix('+').unwrap_or(text), 0.0);
    while !rest.is_empty() {
        let (number, after) = rest.split_at(rest.find(|c| !is_numeric(c))?);
        let (unit, after) = after.split_at(after.find(is_numeric).unwrap_or(after.len()));
        nanos += number.parse::<f64>().ok()? * NANOS_PER_UNIT.iter().find(|(name, _)| *name == unit)?.1;
        rest = after;
    }
    (1.0..i64::MAX as f64).contains(&nanos).then(|| Duration::from_nanos(nanos.round() as u64))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_go_durations_that_are_positive() {
        for (text, millis) in
            [("1h30m", 5_400_000), ("1.5h", 5_400_000), ("+.5s", 500), ("1m1ms", 60_001), ("2000µs", 2)]
        {
            assert_eq!(parse(text), Some(Duration::from_millis(millis)), "{text}");
        }
        for text in ["30", "1d", "0s", "0", "-1s", "1h 30m", "h", "1.2.3s", "", "1H", "9999999h"] {
            assert_eq!(parse(text), None, "{text}");
        }
    }
}
