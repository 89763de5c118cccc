//! Ops that arrange elements in new memory.

mod join;

rows_of!(join);
