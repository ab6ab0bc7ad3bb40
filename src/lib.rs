//! The parts that the fuzzer and `cargo bench` link to. In any other build it is empty.
//!
//! The program compiles these modules itself, since the compiler optimises a program better than a library.

#![cfg(any(fuzzing, feature = "stages"))]
#![allow(dead_code, unused_imports, reason = "only the program uses all of each module")]

mod audit;
mod engine;
#[cfg(fuzzing)]
pub mod fuzzing;
mod model;
mod products;
#[cfg(fuzzing)]
mod report;
#[cfg(feature = "stages")]
pub mod stages;
