//! Ops that rest on the order of values: sorting, ranks, searches and tallies.

mod histogram;
mod quantile;
mod rank;
mod search;
mod sort;
mod unique;

rows_of!(histogram, quantile, rank, search, sort, unique);
