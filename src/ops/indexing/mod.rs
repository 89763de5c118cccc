//! Ops that pick or write elements by position.

mod gather;

rows_of!(gather);
