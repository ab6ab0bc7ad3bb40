//! What each kind of observation or listing does to the cluster.

pub mod deletes;
pub mod listings;
mod live_reads;
mod predicted_deletes;
pub mod preview;
mod racing_deletes;
mod stored;
pub mod write;
pub mod writes;
