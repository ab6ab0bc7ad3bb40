//! Tests of the `kubelimbo` command, as users run it. They share one binary, because linking is the slow part.
//!
//! `tests/e2e` has those that need an API server, Prometheus or a browser.

#![cfg(test)]

mod cli;
mod inputs;
mod manual;
mod rules;
mod serve;
mod support;
