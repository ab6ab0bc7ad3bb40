//! Evidence in a terminal.

use super::terminal::{DIM, PLAIN, TerminalText};
use crate::model::Evidence;
use crate::model::wording::user;

/// What stands in place of a user and an auditID, for evidence that has neither.
const LISTED: &str = "read from the cluster";

pub fn write(out: &mut TerminalText, item: &Evidence) {
    let source = if item.is_listed() { LISTED.to_owned() } else { format!("auditID {}", item.audit_id) };
    out.text(DIM, "    ", &format!("{}  {source}", item.at.brief()));
    out.text(PLAIN, "      ", &sentence(item));
}

/// Who did what, or what was read.
pub fn sentence(item: &Evidence) -> String {
    if item.is_listed() { note(item) } else { format!("{}: {}", user(&item.user), note(item)) }
}

/// Quota messages join their figures with bare commas, which leaves nowhere to wrap.
pub fn note(item: &Evidence) -> String {
    item.note.replace(", ", ",").replace(',', ", ")
}
