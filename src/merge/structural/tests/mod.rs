//! Most cases are one text in which `«base¦ours¦theirs»` marks where the versions differ. A fourth part gives the
//! expected result there. Without one it is the side that changed, or ours and then theirs if both did.

mod code;
mod data;
mod files;
mod properties;
mod prose;

use super::{Declined, merge};

fn version(case: &str, index: usize) -> String {
    let mut parts = case.split(['«', '»']);
    let mut text = parts.next().unwrap().to_owned();
    while let Some(choice) = parts.next() {
        let options: Vec<_> = choice.split('¦').collect();
        match (options.get(index), &options[..]) {
            (Some(option), _) => text += option,
            (None, [base, same, changed] | [base, changed, same]) if base == same => text += changed,
            (None, _) => text.extend([options[1], options[2]]),
        }
        text += parts.next().unwrap();
    }
    text
}

fn merged(path: &str, base: &str, ours: &str, theirs: &str) -> Result<String, Declined> {
    merge(path, base.as_bytes(), ours.as_bytes(), theirs.as_bytes()).map(|text| String::from_utf8(text).unwrap())
}

/// Each case merges to the expected text with LF, with CRLF, and with a byte order mark and no final newline.
#[track_caller]
fn resolves(path: &str, cases: &[&str]) {
    let styles: [fn(String) -> String; 3] = [
        |text| text,
        |text| text.replace('\n', "\r\n"),
        |text| text.strip_suffix('\n').map_or_else(String::new, |text| format!("\u{feff}{text}")),
    ];
    let mut failures = Vec::new();
    for case in cases {
        failures.extend(styles.iter().find_map(|style| {
            let [base, ours, theirs, expected] = [0, 1, 2, 3].map(|index| style(version(case, index)));
            let (result, swapped) = (merged(path, &base, &ours, &theirs), merged(path, &base, &theirs, &ours));
            (result.as_ref() != Ok(&expected) || swapped.is_err()).then(|| format!("{case:?}\n  gave {result:?}"))
        }));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[track_caller]
fn declines(path: &str, cases: &[&str]) {
    let mut failures = Vec::new();
    for case in cases {
        let [base, ours, theirs] = [0, 1, 2].map(|index| version(case, index));
        let result = merged(path, &base, &ours, &theirs).or_else(|_| merged(path, &base, &theirs, &ours));
        failures.extend(result.ok().map(|text| format!("{case:?}\n  gave {text:?}")));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
