//! Reads the arguments that `pkg/src/scratch.ts` has written.

use std::{cell::RefCell, slice};

use smallvec::SmallVec;
use wasm_bindgen::prelude::*;

use super::{
    entries::{ELLIPSIS, word},
    slots::{self, Object},
};
use crate::{Index, Result, Scalar, table::Value};

/// Keep in step with `Tag` in `pkg/src/scratch.ts`, which explains each.
mod tag {
    pub const NULL: u8 = 0;
    pub const BOOL: u8 = 1;
    pub const INT: u8 = 2;
    pub const FLOAT: u8 = 3;
    pub const WIDE: u8 = 4;
    pub const WORD: u8 = 5;
    pub const HANDLE: u8 = 6;
    pub const LIST: u8 = 7;
    pub const SUBSCRIPT: u8 = 8;
    pub const TEXT: u8 = 9;
    pub const FOREIGN: u8 = 10;
    pub const SLICE: u8 = 11;
    pub const KEYWORD: u8 = 12;
}

thread_local! {
    static SCRATCH: RefCell<Vec<f64>> = const { RefCell::new(Vec::new()) };
}

/// The address of a scratch area of at least `length` doubles. It keeps its contents, and moves only here.
#[wasm_bindgen(js_name = reserveScratch)]
pub fn reserve_scratch(length: usize) -> usize {
    SCRATCH.with_borrow_mut(|scratch| {
        scratch.resize(length.max(scratch.len()), 0.0);
        scratch.as_mut_ptr().expose_provenance()
    })
}

/// A call as Python would see it.
#[derive(Default)]
pub(super) struct Arguments {
    pub positional: SmallVec<[Value; 6]>,
    pub keywords: SmallVec<[(&'static str, Value); 3]>,
}

impl Arguments {
    /// Reads a span of the scratch area. Nothing of it is needed afterwards, so the op may call back into JavaScript.
    pub fn read(&mut self, start: usize, end: usize) -> Result<()> {
        SCRATCH.with_borrow(|scratch| {
            let mut items = Items(scratch[start..end].as_chunks().0.iter());
            while let Some(tag) = items.peek() {
                match tag {
                    tag::KEYWORD => self.keywords.push((word(items.next().1 as usize).param, items.value()?)),
                    _ => self.positional.push(items.value()?),
                }
            }
            Ok(())
        })
    }
}

/// Pairs of a tag and a payload.
struct Items<'a>(slice::Iter<'a, [f64; 2]>);

impl Items<'_> {
    fn peek(&self) -> Option<u8> {
        self.0.as_slice().first().map(|&[tag, _]| tag as u8)
    }

    fn next(&mut self) -> (u8, f64) {
        self.0.next().map_or((tag::NULL, 0.0), |&[tag, payload]| (tag as u8, payload))
    }

    fn value(&mut self) -> Result<Value> {
        let (tag, payload) = self.next();
        Ok(match tag {
            tag::NULL => Value::None,
            tag::BOOL => Value::Scalar(Scalar::Bool(payload != 0.0)),
            tag::INT => Value::Scalar(Scalar::Int(payload as i64)),
            tag::FLOAT => Value::Scalar(Scalar::Float(payload)),
            tag::WIDE => Value::Scalar(Scalar::Int((payload as i64) << 32 | self.next().1 as i64)),
            tag::WORD => Value::Word(word(payload as usize).text.into()),
            tag::HANDLE => match slots::get(payload as u32) {
                Object::Tensor(tensor) => Value::Tensor(tensor),
                Object::Generator(generator) => Value::Generator(generator),
                Object::Node(_) => bail!(Value, "a gradFn cannot be an argument"),
                Object::Free(_) => bail!(Disposed, "a tensor was disposed, by dispose() or at the end of its scope"),
            },
            tag::LIST => self.list(payload as usize)?,
            tag::SUBSCRIPT => Value::Indices((0..payload as usize).map(|_| self.index()).collect::<Result<_>>()?),
            tag::TEXT => Value::Word(self.text(payload as usize).into()),
            tag::FOREIGN => bail!(Value, "{} cannot be an argument", self.text(payload as usize)),
            _ => bail!(Value, "a slice can only be an index of get or set"),
        })
    }

    fn text(&mut self, length: usize) -> String {
        String::from_utf16_lossy(&(0..length).map(|_| self.next().1 as u16).collect::<Vec<_>>())
    }

    fn list(&mut self, length: usize) -> Result<Value> {
        let mut list = Value::Ints(SmallVec::new());
        for at in 0..length {
            match (&mut list, self.value()?) {
                (Value::Ints(ints), Value::Scalar(Scalar::Int(int))) => ints.push(int),
                (Value::Ints(ints), Value::Scalar(Scalar::Float(float))) => {
                    list = Value::Floats(ints.iter().map(|&int| int as f64).chain([float]).collect());
                }
                (Value::Floats(floats), Value::Scalar(number @ (Scalar::Int(_) | Scalar::Float(_)))) => {
                    floats.push(number.to_f64());
                }
                (Value::Tensors(tensors), Value::Tensor(tensor)) => tensors.push(tensor),
                (_, Value::Tensor(tensor)) if at == 0 => list = Value::Tensors(vec![tensor]),
                (Value::Ints(ints), item @ (Value::None | Value::Ints(_))) => {
                    list = Value::Mixed(ints.iter().map(|&int| Value::Scalar(int.into())).chain([item]).collect());
                }
                (Value::Mixed(items), item) => items.push(item),
                (_, item) => bail!(Value, "a list must hold only numbers or only tensors, but item {at} is {item}"),
            }
        }
        Ok(list)
    }

    fn index(&mut self) -> Result<Index> {
        if self.peek() == Some(tag::SLICE) {
            self.next();
            return Ok(Index::Slice { start: self.bound()?, stop: self.bound()?, step: self.bound()?.unwrap_or(1) });
        }
        Ok(match self.value()? {
            Value::None => Index::NewAxis,
            Value::Scalar(Scalar::Int(position)) => Index::At(position),
            // `-0` is a float as an operand, but `x.get(-i)` means position 0 when `i` is 0.
            Value::Scalar(Scalar::Float(0.0)) => Index::At(0),
            Value::Word(word) if word == ELLIPSIS => Index::Ellipsis,
            Value::Tensor(tensor) => Index::Tensor(tensor),
            other => bail!(Index, "{other} is not an index"),
        })
    }

    fn bound(&mut self) -> Result<Option<i64>> {
        Ok(if let Value::Scalar(bound) = self.value()? { Some(bound.to_i64()) } else { None })
    }
}
