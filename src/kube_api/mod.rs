//! Reads what a cluster holds, from a file or from its API server. That is needed because every real cluster is older
//! than its log.

mod access;
mod baseline;
mod client;
mod context;
mod discovery;
mod dry_run;
mod grant;
mod inspection;
mod label_selector;
mod notes;
mod quoted_refusals;
mod rate_limit;
mod reads;
mod retry;
mod scan;
mod selection;
mod surroundings;
pub mod watch;

pub use self::access::{Answer as HttpAnswer, Overrides, web};
#[cfg(test)]
pub use self::baseline::read_dump;
pub use self::baseline::{BaselineError, Dump, read_baseline, read_dump_selecting};
pub use self::client::{Api, ListRequest, MAX_LIST_TRIES, RequestError};
pub use self::context::{Context, ContextError};
pub use self::discovery::{Discovery, is_listed};
pub use self::dry_run::dry_run_deletes;
pub use self::grant::advise_grant;
pub use self::inspection::{Inspection, Presence};
pub use self::label_selector::LabelSelector;
pub use self::reads::{Unread, read_object};
pub use self::scan::{Purpose, scan};
use crate::audit::Json;
use crate::audit::observe;
use crate::model::{Listed, Listing, Resource};

fn listed(resource: &Resource, item: Json<'_>) -> Option<Listed> {
    let [namespace, created] = item.get("metadata").pick(["namespace", "creationTimestamp"]);
    let state = observe::read_object(resource, &namespace.str(), item)?;
    Some(Listed { state, created: created.str().parse().ok(), refusals: Vec::new() })
}

/// The order in which listings are applied. Quotas come last, because a quota is compared with all that is listed before it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum ListingOrder {
    Namespaces,
    Others,
    Quotas,
}

pub fn place_in_order(resource: &Resource) -> ListingOrder {
    if *resource == Resource::NAMESPACES {
        ListingOrder::Namespaces
    } else if *resource == Resource::QUOTAS {
        ListingOrder::Quotas
    } else {
        ListingOrder::Others
    }
}

fn put_in_order(listings: &mut [Listing]) {
    listings.sort_by_key(|listing| place_in_order(&listing.resource));
}
