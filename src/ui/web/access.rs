//! Who may ask. Any page that the user visits can send requests to loopback, and so can any other user of the machine.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, HOST, HeaderName, HeaderValue, ORIGIN};
use axum::http::{StatusCode, uri::Authority};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::Site;
use super::api::Refusal;

/// Trusted Types make the browser itself refuse to turn a string into markup or script.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

const HEADERS: [(&str, &str); 5] = [
    ("content-security-policy", POLICY),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub async fn check(State(site): State<Arc<Site>>, request: Request, next: Next) -> Response {
    let mut response = match objection(&site, &request) {
        Some(refusal) => refusal.into_response(),
        None => next.run(request).await,
    };
    let headers = HEADERS.map(|(name, value)| (HeaderName::from_static(name), HeaderValue::from_static(value)));
    response.headers_mut().extend(headers);
    response
}

fn objection(site: &Site, request: &Request) -> Option<Refusal> {
    let header = |name| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
    // Any port will do, since a tunnel may change it. A name that an outsider has pointed at loopback will not.
    let host = header(HOST).unwrap_or_default();
    if !host.parse::<Authority>().is_ok_and(|host| ["127.0.0.1", "localhost", "[::1]"].contains(&host.host())) {
        return Some(Refusal::new(StatusCode::FORBIDDEN, "the Host must be 127.0.0.1 or localhost"));
    }
    if header(ORIGIN).is_some_and(|origin| origin.strip_prefix("http://") != Some(host)) {
        return Some(Refusal::new(StatusCode::FORBIDDEN, "the request comes from another site"));
    }
    let in_query =
        request.uri().query().and_then(|query| query.split('&').find_map(|pair| pair.strip_prefix("token=")));
    let token = header(AUTHORIZATION).and_then(|value| value.strip_prefix("Bearer ")).or(in_query);
    let is_asset = super::ASSETS.iter().any(|(path, ..)| path.trim_end_matches("index.html") == request.uri().path());
    let is_allowed = is_asset || token.is_some_and(|token| is_same(token, site.token.as_str()));
    (!is_allowed).then(|| Refusal::new(StatusCode::UNAUTHORIZED, "the token is missing or wrong; `sw serve` prints it"))
}

/// Takes as long wherever the difference is.
fn is_same(a: &str, b: &str) -> bool {
    a.len() == b.len() && a.bytes().zip(b.bytes()).fold(0, |seen, (a, b)| std::hint::black_box(seen | (a ^ b))) == 0
}
