//! A JSON reader that pays only for what it is asked for.
//!
//! Most of an audit event is of no use to us. Vector instructions note where strings end and how deep
//! each byte is ([`index`]). After that a value is just a position ([`Json`]), and stepping over one costs a few
//! instructions per 256 bytes.
//!
//! Strings must close and brackets must balance everywhere, which is what catches a cut or spliced record. The rest
//! of the grammar is checked only in the parts that are read.

mod compact;
mod containers;
mod document;
mod escapes;
mod index;
mod layout;
mod nesting;
#[cfg(any(test, fuzzing))]
pub mod reference;
#[cfg(test)]
mod tests;
mod value;

pub use compact::is_same;
pub use document::Document;
pub use index::Scanner;
pub use layout::Layout;
pub use value::Json;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum JsonError {
    #[error("the JSON is cut short")]
    Unfinished,
    #[error("invalid JSON at byte {0}")]
    Syntax(usize),
    #[error("nested deeper than {0} levels (--max-depth)")]
    TooDeep(u32),
    #[error("the JSON is longer than 4 GiB; split it")]
    TooLong,
}
