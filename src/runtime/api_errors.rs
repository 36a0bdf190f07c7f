//! Tells the errors of a model's API apart.

use super::Ending;

impl Ending {
    pub(super) fn of_api_error(status: Option<u64>, message: &str) -> Self {
        let why = match status {
            Some(status) => format!("the API answered with error {status}: {message}"),
            None => format!("the API call failed: {message}"),
        };
        match status {
            Some(401..=403) => Self::Unauthorized(why),
            Some(429) => Self::Limited { why, until: None },
            Some(400 | 404 | 413 | 422) => Self::Fatal(why),
            _ => Self::Crashed(why),
        }
    }
}

/// The status may have to be read from the message.
pub fn api_error(status: Option<u64>, message: &str) -> Ending {
    Ending::of_api_error(status.or_else(|| status_in(message)), message)
}

/// The HTTP status that a message gives, or that its words stand for.
pub fn status_in(message: &str) -> Option<u64> {
    const PHRASES: [(u64, &[&str]); 3] = [
        (429, &["usage limit", "rate limit", "ratelimit", "rate_limit", "too many requests", "quota"]),
        (401, &["unauthorized", "authenticat", "api key", "api_key", "api-key", "auth method", "credit balance"]),
        (400, &["invalid_request_error", "badrequesterror", "notfounderror"]),
    ];
    let message = message.to_lowercase();
    let mut words = message.split_whitespace().map(|word| word.trim_matches(|c: char| c.is_ascii_punctuation()));
    let as_status = |word: &str| word.parse().ok().filter(|status| (400..600).contains(status));
    let by_phrase = PHRASES.iter().find(|(_, phrases)| phrases.iter().any(|phrase| message.contains(phrase)));
    let by_phrase = by_phrase.map(|(status, _)| *status);
    // A number counts at the start or after a word that announces it, and not in "480 tokens".
    let mut previous = "status";
    let by_number = words.find_map(|word| {
        let is_announced = matches!(std::mem::replace(&mut previous, word), "status" | "http" | "error" | "code");
        as_status(word).filter(|_| is_announced)
    });
    // Some APIs answer a bad key or an empty account with 400.
    by_number.filter(|status| *status != 400).or(by_phrase).or(by_number)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_status_is_read_from_numbers_and_words() {
        for (message, status) in [
            ("unexpected status 401 Unauthorized: no, url: http://localhost:429/v1", Some(401)),
            ("exceeded retry limit, last status: 429 Too Many Requests", Some(429)),
            ("You've hit your usage limit. Try again later.", Some(429)),
            (r#"400 {"type":"invalid_request_error","message":"Your credit balance is too low"}"#, Some(401)),
            ("503 the authentication service is down", Some(503)),
            ("the stream ended after 429 tokens", None),
        ] {
            assert_eq!(status_in(message), status, "{message}");
        }
    }
}
