//! Ops that fold dimensions away.

mod reduced;
mod sum;

rows_of!(sum);
