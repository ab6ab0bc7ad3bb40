//! ResourceQuotas: what each namespace really uses, and how far a quota's status has drifted from that.

pub mod causes;
pub mod controller;
pub mod denials;
pub mod drift;
pub mod key;
mod stored;
pub mod streaks;
pub mod usage;
mod watched;
