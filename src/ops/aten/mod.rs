//! The ATen ops that exported programs call and that no public row serves. Only `export` reaches them: it looks here
//! first, under the name after `aten_`.

mod elements;
mod experts;
mod layers;
mod memory;

rows_of!(elements, experts, layers, memory);
