//! Domain packs: a Markdown file with a section of criteria for each lens. Only a person's command changes one.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use super::Lens;
use crate::model::config::Checkout;
use crate::model::failure::{failure, unknown};
use crate::model::note::{NoteId, NoteState, Owner, gist};
use crate::model::text::{count, is_kebab_case, list, one_line, with_line_feeds};
use crate::notes;
use crate::project::{Project, caller, pack_folder};
use crate::sys::files;

const BUILT_IN: &[(&str, &str)] = &[
    ("data-pipelines", include_str!("../../packs/data-pipelines.md")),
    ("software-engineering", include_str!("../../packs/software-engineering.md")),
    ("technical-writing", include_str!("../../packs/technical-writing.md")),
];
/// Starts each criterion that a model has guessed, until a person takes it off.
const MARK: &str = "(unconfirmed)";

#[derive(Debug, Serialize)]
pub struct Pack {
    pub name: String,
    /// A built-in pack has none.
    pub path: Option<PathBuf>,
    pub is_draft: bool,
    pub text: String,
}

/// A note that a pack could take in.
#[derive(Debug, Serialize)]
pub struct Proposal {
    pub note: NoteId,
    pub lens: Lens,
    pub text: String,
}

fn drafts(checkout: &Checkout) -> Result<PathBuf> {
    Ok(pack_folder(checkout, Owner::Project)?.join("drafts"))
}

fn packs_in(folder: &Path, is_draft: bool) -> Result<Vec<Pack>> {
    let mut packs = Vec::new();
    for entry in folder.read_dir().into_iter().flatten() {
        let path = entry?.path();
        if let Some(name) = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".md")) {
            let text = with_line_feeds(&files::read_text(&path)?);
            packs.push(Pack { name: name.to_owned(), is_draft, text, path: Some(path.clone()) });
        }
    }
    Ok(packs)
}

/// The project's hide the user's, which hide the built-in ones. A draft hides nothing.
pub fn all(checkout: &Checkout) -> Result<BTreeMap<String, Pack>> {
    let built_in =
        |&(name, text): &(&str, &str)| Pack { name: name.into(), path: None, is_draft: false, text: text.into() };
    let mut packs = packs_in(&drafts(checkout)?, true)?;
    packs.extend(BUILT_IN.iter().map(built_in));
    for owner in [Owner::User, Owner::Project] {
        packs.extend(packs_in(&pack_folder(checkout, owner)?, false)?);
    }
    Ok(packs.into_iter().map(|pack| (pack.name.clone(), pack)).collect())
}

pub fn find(checkout: &Checkout, name: &str) -> Result<Pack> {
    let mut packs = all(checkout)?;
    packs.remove(name).ok_or_else(|| unknown("domain", name, packs.keys().map(String::as_str)))
}

/// A pack that may be a review's standard.
pub fn established(checkout: &Checkout, name: &str) -> Result<Pack> {
    let pack = find(checkout, name)?;
    if pack.is_draft || pack.text.contains(MARK) {
        let hint = format!("confirm its criteria, and then `sw packs promote {name}`");
        return Err(failure(format!("the domain `{name}` is a draft, and cannot be a standard"), hint));
    }
    Ok(pack)
}

/// Where the text under a lens's heading is.
fn section(text: &str, lens: Lens) -> Option<Range<usize>> {
    let mut end = 0;
    let mut headings = text.split_inclusive('\n').filter_map(|line| {
        end += line.len();
        Some((line.strip_prefix("##").filter(|name| !name.starts_with('#'))?.trim(), end - line.len(), end))
    });
    let (.., start) = headings.find(|(name, ..)| name.eq_ignore_ascii_case(&lens.to_string()))?;
    Some(start..headings.next().map_or(text.len(), |(_, next, _)| next))
}

fn criteria_in(text: &str, lens: Lens) -> Option<String> {
    Some(text[section(text, lens)?].trim().replace("\r\n", "\n")).filter(|criteria| !criteria.is_empty())
}

impl Pack {
    pub fn criteria(&self, lens: Lens) -> Option<String> {
        criteria_in(&self.text, lens)
    }
}

fn write(folder: &Path, name: &str, text: &str) -> Result<PathBuf> {
    std::fs::create_dir_all(folder)?;
    let path = folder.join(format!("{name}.md"));
    files::write_atomically(&path, text).map(|()| path)
}

pub fn require_free_name(checkout: &Checkout, name: &str) -> Result<()> {
    if name.len() > 64 || !is_kebab_case(name) {
        return Err(failure(format!("`{name}` cannot be a domain's name"), "use lower-case words joined by `-`"));
    }
    if all(checkout)?.contains_key(name) {
        return Err(failure(format!("there is already a domain `{name}`"), "choose another name"));
    }
    Ok(())
}

/// Keeps a model's sections as a draft, with every criterion marked.
pub fn save_draft(checkout: &Checkout, name: &str, description: &str, reply: &str) -> Result<PathBuf> {
    require_free_name(checkout, name)?;
    let mut text = format!("# {name}\n\n{}\n", one_line(description, 2000));
    for &lens in Lens::ALL {
        text += &format!("\n## {lens}\n\n");
        for line in criteria_in(reply, lens).unwrap_or_default().lines() {
            text.extend(line.strip_prefix("- ").map(|criterion| format!("- {MARK} {criterion}\n")));
            text.extend(line.starts_with([' ', '\t']).then(|| format!("{line}\n")));
        }
    }
    write(&drafts(checkout)?, name, &text)
}

/// Makes a draft one of the project's packs.
pub fn promote(checkout: &Checkout, name: &str) -> Result<PathBuf> {
    caller::require_person("packs promote")?;
    let pack = find(checkout, name)?;
    let Some(draft) = pack.path.as_ref().filter(|_| pack.is_draft) else {
        return Err(failure(format!("the domain `{name}` is established already"), "`sw packs list` shows the drafts"));
    };
    let (marks, file) = (pack.text.matches(MARK).count(), draft.display());
    if marks > 0 {
        let hint = format!("in {file}, take {MARK} off each criterion that you agree with, and delete the rest");
        return Err(failure(format!("the draft still has {}", count(marks, "unconfirmed line")), hint));
    }
    let empty: Vec<Lens> = Lens::ALL.iter().copied().filter(|lens| pack.criteria(*lens).is_none()).collect();
    if !empty.is_empty() {
        return Err(failure(format!("the draft has no criteria for {}", list(&empty)), format!("add some in {file}")));
    }
    let path = pack_folder(checkout, Owner::Project)?.join(format!("{name}.md"));
    std::fs::rename(draft, &path)?;
    Ok(path)
}

/// The domain's notes that the pack lacks and that nobody has marked. One that names no lens is offered to coverage.
pub fn proposals(project: &Project, pack: &Pack) -> Result<Vec<Proposal>> {
    let known = gist(&pack.text.split_whitespace().collect::<Vec<_>>().join(" "));
    let unmarked = notes::all(project)?.into_iter().filter(|entry| entry.marks.is_empty()).map(|entry| entry.note);
    let of_domain = unmarked.filter(|note| note.state == NoteState::Active && note.labels.domains.contains(&pack.name));
    let proposals = of_domain.filter(|note| !known.contains(&format!("- {}", gist(&note.text)))).map(|note| {
        let lens = note.labels.roles.iter().find_map(|role| Lens::with_role(role)).unwrap_or(Lens::Coverage);
        Proposal { note: note.id, lens, text: note.text }
    });
    Ok(proposals.collect())
}

/// Adds the approved notes. A built-in pack is first copied to the project.
pub fn accept(project: &Project, checkout: &Checkout, pack: Pack, approved: &[NoteId]) -> Result<PathBuf> {
    caller::require_person("packs feedback --accept")?;
    let proposals = proposals(project, &pack)?;
    if let Some(id) = approved.iter().find(|id| proposals.iter().all(|proposal| proposal.note != **id)) {
        let hint = format!("`sw packs feedback {}` shows those that are", pack.name);
        return Err(failure(format!("{id} is not proposed for this pack"), hint));
    }
    let mut text = pack.text;
    for Proposal { lens, text: note, .. } in proposals.iter().filter(|proposal| approved.contains(&proposal.note)) {
        match section(&text, *lens) {
            Some(section) => text.insert_str(text[..section.end].trim_end().len(), &format!("\n- {note}")),
            None => text += &format!("\n## {lens}\n\n- {note}\n"),
        }
    }
    let own = pack_folder(checkout, Owner::Project)?;
    write(pack.path.as_deref().and_then(Path::parent).unwrap_or(&own), &pack.name, &text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_built_in_pack_has_criteria_for_every_lens() {
        for (name, text) in BUILT_IN {
            for &lens in Lens::ALL {
                assert!(criteria_in(text, lens).is_some_and(|it| it.starts_with("- ") && !it.contains("##")), "{name}");
            }
        }
    }
}
