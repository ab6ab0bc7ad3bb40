//! Flags, exit statuses and the text that people read.

mod advice;
mod apply;
mod connecting;
mod dumps;
mod flags;
mod objects;
mod outputs;
mod own_products;
mod pending;
mod post_mortem;
mod preflight;
mod quotas;
mod record;
mod scan;
mod sources;
mod wording;
