//! The generator: from the op table, the JavaScript bindings with their types, and the reference page.

mod bindings;
mod reference;
mod table;
mod types;

pub use bindings::bindings;
pub use reference::{REFERENCE, reference};
pub use table::{Entry, read_table};
