//! Ops that compute each element of the result from the same element of their operands.

mod aliases;
mod arithmetic;
mod comparison;
mod division;
mod exponential;
mod extremes;
pub(super) mod formulas;
mod logic;
mod operators;
mod power;
mod rounding;
mod selection;
mod sign;
mod special;
mod trigonometry;

rows_of! {
    arithmetic,
    comparison,
    division,
    exponential,
    extremes,
    logic,
    power,
    rounding,
    selection,
    sign,
    special,
    trigonometry,
    aliases,
}
