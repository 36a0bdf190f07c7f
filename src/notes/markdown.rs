//! Notes as a Markdown list. An item's labels follow it in a comment, which a renderer hides.

use anyhow::{Context, Result};

use crate::model::failure::failure;
use crate::model::note::{Labels, NewNote};
use crate::model::text::list_item;

const OPEN: &str = " <!-- sw ";
const CLOSE: &str = " -->";

pub fn write<'a>(notes: impl IntoIterator<Item = (&'a str, &'a Labels)>) -> Result<String> {
    let mut text = "# Notes\n\n".to_owned();
    for (note, labels) in notes {
        // A file's name could otherwise open or close the comment.
        let labels = serde_json::to_string(labels)?.replace('<', "\\u003c").replace('>', "\\u003e");
        text += &format!("- {note}{OPEN}{labels}{CLOSE}\n");
    }
    Ok(text)
}

/// Each item of a list is a note, with the indented lines that follow it. Other text is passed over.
pub fn read(text: &str) -> Result<Vec<NewNote>> {
    let (mut items, mut is_in_item, mut is_in_code) = (Vec::<(usize, String)>::new(), false, false);
    for (line, number) in text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty()) {
        is_in_code ^= line.starts_with("```");
        let bullet = list_item(line).filter(|_| !line.starts_with([' ', '\t']) && !is_in_code);
        is_in_item = bullet.is_some() || (is_in_item && line.starts_with([' ', '\t']));
        match (bullet, items.last_mut()) {
            (Some(item), _) => items.push((number, item.to_owned())),
            (None, Some((_, item))) if is_in_item => item.extend([" ", line]),
            (None, _) => {}
        }
    }
    if items.is_empty() {
        return Err(failure("there is no note in it", "start each note's line with `- `"));
    }
    items.iter().map(|(number, item)| note(item).with_context(|| format!("line {number}"))).collect()
}

fn note(item: &str) -> Result<NewNote> {
    match item.trim_end().strip_suffix(CLOSE).and_then(|item| item.rsplit_once(OPEN)) {
        Some((text, labels)) => super::checked(text, serde_json::from_str(labels).context("the labels are not valid")?),
        None => super::checked(item, Labels::default()),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn numbered_and_bulleted_items_are_both_notes() {
        let texts: Vec<String> = read("- one\n2. two\n").unwrap().into_iter().map(|note| note.text).collect();
        assert_eq!(texts, ["one", "two"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..ProptestConfig::default() })]

        #[test]
        fn what_is_written_reads_back(text in "x( <!-- sw | -->|```|- |\n|é|\\{\\}|x){0,8}", file in "a( <!-- sw | -->|b){0,3}") {
            let note = NewNote::new(&text, Labels { files: [file].into(), ..Labels::default() }).unwrap();
            prop_assert_eq!(read(&write([(note.text.as_str(), &note.labels)]).unwrap()).unwrap(), [note]);
        }
    }
}
