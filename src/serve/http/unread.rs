//! Keeps an object that could not be listed from being taken for one that does not exist.

use crate::engine::Query;
use crate::serve::worker::Status;

/// Adds what could not be listed to the reason why no object was found. It may name anything, so a tenant is not told.
pub(super) fn qualified(reason: String, query: &Query<'_>, status: &Status, is_tenant: bool) -> String {
    match query.unread().first().or(status.read_fault(query)).filter(|_| !is_tenant) {
        Some(spot) => format!("{reason}. Some objects cannot be seen. {} {}", spot.summary, spot.remedy),
        None => reason,
    }
}
