//! How finished deletions and the times of listings are stored.

use super::deletes::FinishedDeletion;
use super::listings::Listings;
use crate::model::stored;

stored! { struct FinishedDeletion { key, requested, held_by, due, ended, uid, owner, release, last_edit } }
stored! { struct Listings { whole, corrections } rebuilt { has_live_reads: false } }
