//! The stack machine that a pickle is a program for, in protocols 2 to 5.

use super::opcode::*;
use crate::{Result, io::source::MAX_VALUES};

/// The position of an [`Object`] in its [`Pickle`]. Objects refer to each other by it, so they can be shared.
pub(super) type Id = usize;

pub(super) enum Object<'a> {
    None,
    Bool(bool),
    Int(i64),
    /// An integer of more than 64 bits.
    Huge,
    Float(f64),
    /// UTF-8, but for Python 2's strings and lone surrogates.
    Text(&'a [u8]),
    Bytes(&'a [u8]),
    /// A list, a tuple or a set.
    List(Vec<Id>),
    /// Keys and values in turn.
    Dict(Vec<Id>),
    /// A class or a function, by module and name.
    Global(&'a [u8], &'a [u8]),
    /// What a call would give, with the items and the state that were then given to that.
    Call {
        callee: Id,
        args: Id,
        items: Vec<Id>,
        state: Option<Id>,
    },
    /// Something that is stored outside the pickle.
    Persistent(Id),
}

/// The objects that a pickle makes, of which `root` is its value.
pub(crate) struct Pickle<'a> {
    pub(super) objects: Vec<Object<'a>>,
    pub(super) root: Id,
    /// The bytes that it was parsed from.
    pub(super) length: usize,
}

struct Machine<'a, 'b> {
    input: &'b mut &'a [u8],
    objects: Vec<Object<'a>>,
    stack: Vec<Id>,
    marks: Vec<usize>,
    memo: Vec<Option<Id>>,
}

impl<'a> Pickle<'a> {
    /// Reads one pickle off the front of `input`.
    pub fn parse(input: &mut &'a [u8]) -> Result<Self> {
        let available = input.len();
        let mut machine =
            Machine { input, objects: Vec::new(), stack: Vec::new(), marks: Vec::new(), memo: Vec::new() };
        loop {
            let held = machine.objects.len().max(machine.stack.len()).max(machine.marks.len());
            ensure!(held < MAX_VALUES, Format, "its pickle has more than {MAX_VALUES} values, which is the limit");
            match machine.take(1)?[0] {
                STOP => {
                    let (root, length) = (machine.pop()?, available - machine.input.len());
                    return Ok(Self { objects: machine.objects, root, length });
                }
                opcode => machine.step(opcode)?,
            }
        }
    }
}

impl<'a> Machine<'a, '_> {
    fn step(&mut self, opcode: u8) -> Result<()> {
        let object = match opcode {
            NONE => Object::None,
            NEWTRUE | NEWFALSE => Object::Bool(opcode == NEWTRUE),
            BININT1 => Object::Int(self.unsigned(1)? as i64),
            BININT2 => Object::Int(self.unsigned(2)? as i64),
            BININT => signed(self.take(4)?),
            LONG1 => signed(self.counted(1)?),
            LONG4 => signed(self.counted(4)?),
            // The one number that is big-endian.
            BINFLOAT => Object::Float(f64::from_bits(self.unsigned(8)?.swap_bytes())),
            SHORT_BINUNICODE | SHORT_BINSTRING => Object::Text(self.counted(1)?),
            BINUNICODE | BINSTRING => Object::Text(self.counted(4)?),
            BINUNICODE8 => Object::Text(self.counted(8)?),
            SHORT_BINBYTES => Object::Bytes(self.counted(1)?),
            BINBYTES => Object::Bytes(self.counted(4)?),
            BINBYTES8 | BYTEARRAY8 => Object::Bytes(self.counted(8)?),
            EMPTY_TUPLE | EMPTY_LIST | EMPTY_SET => Object::List(Vec::new()),
            TUPLE1 | TUPLE2 | TUPLE3 => Object::List(self.pop_last(usize::from(opcode - TUPLE1) + 1)?),
            TUPLE | LIST | FROZENSET => Object::List(self.pop_to_mark()?),
            EMPTY_DICT => Object::Dict(Vec::new()),
            DICT => Object::Dict(self.pop_to_mark()?),
            GLOBAL => Object::Global(self.line()?, self.line()?),
            STACK_GLOBAL => match self.pop_last(2)?.iter().map(|&id| &self.objects[id]).collect::<Vec<_>>()[..] {
                [&Object::Text(module), &Object::Text(name)] => Object::Global(module, name),
                _ => return Err(damaged()),
            },
            // The last also has keywords, which no known class takes.
            REDUCE | NEWOBJ | NEWOBJ_EX => {
                let parts = self.pop_last(if opcode == NEWOBJ_EX { 3 } else { 2 })?;
                Object::Call { callee: parts[0], args: parts[1], items: Vec::new(), state: None }
            }
            BINPERSID => Object::Persistent(self.pop()?),
            _ => return self.rearrange(opcode),
        };
        self.stack.push(self.objects.len());
        self.objects.push(object);
        Ok(())
    }

    /// The opcodes that make no object.
    fn rearrange(&mut self, opcode: u8) -> Result<()> {
        match opcode {
            PROTO => drop(self.take(1)?),
            FRAME => drop(self.take(8)?),
            MARK => self.marks.push(self.stack.len()),
            POP => drop(self.pop()?),
            POP_MARK => drop(self.pop_to_mark()?),
            DUP => self.stack.push(self.top()?),
            BINPUT | LONG_BINPUT | MEMOIZE => {
                let key = match opcode {
                    MEMOIZE => self.memo.len(),
                    _ => self.unsigned(if opcode == BINPUT { 1 } else { 4 })? as usize,
                };
                // Python numbers the objects that it remembers in turn, from 0 or 1.
                if key > self.objects.len() {
                    return Err(damaged());
                }
                self.memo.resize(self.memo.len().max(key + 1), None);
                self.memo[key] = Some(self.top()?);
            }
            BINGET | LONG_BINGET => {
                let key = self.unsigned(if opcode == BINGET { 1 } else { 4 })?;
                self.stack.push(self.memo.get(key as usize).copied().flatten().ok_or_else(damaged)?);
            }
            APPEND | SETITEM | APPENDS | SETITEMS | ADDITEMS => {
                let added = match opcode {
                    APPEND => self.pop_last(1)?,
                    SETITEM => self.pop_last(2)?,
                    _ => self.pop_to_mark()?,
                };
                let top = self.top()?;
                let (Object::List(items) | Object::Dict(items) | Object::Call { items, .. }) = &mut self.objects[top]
                else {
                    return Err(damaged());
                };
                ensure!(
                    items.len() + added.len() <= MAX_VALUES,
                    Format,
                    "a list in its pickle has more than {MAX_VALUES} items"
                );
                items.extend(added);
            }
            BUILD => {
                let (given, top) = (self.pop()?, self.top()?);
                let Object::Call { state, .. } = &mut self.objects[top] else { return Err(damaged()) };
                *state = Some(given);
            }
            _ => bail!(Format, "its pickle has the opcode {opcode:#04x}, which torch.save does not write"),
        }
        Ok(())
    }

    fn take(&mut self, count: u64) -> Result<&'a [u8]> {
        let taken = usize::try_from(count).ok().and_then(|count| self.input.split_off(..count));
        taken.ok_or_else(|| error!(Format, "its pickle is cut short"))
    }

    fn unsigned(&mut self, width: u64) -> Result<u64> {
        Ok(self.take(width)?.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)))
    }

    /// Bytes that follow their count.
    fn counted(&mut self, width: u64) -> Result<&'a [u8]> {
        let count = self.unsigned(width)?;
        self.take(count)
    }

    fn line(&mut self) -> Result<&'a [u8]> {
        let length = self.input.iter().position(|&byte| byte == b'\n').unwrap_or(self.input.len());
        Ok(&self.take(length as u64 + 1)?[..length])
    }

    fn top(&self) -> Result<Id> {
        self.stack.last().copied().ok_or_else(damaged)
    }

    fn pop(&mut self) -> Result<Id> {
        self.stack.pop().ok_or_else(damaged)
    }

    fn pop_last(&mut self, count: usize) -> Result<Vec<Id>> {
        Ok(self.stack.split_off(self.stack.len().checked_sub(count).ok_or_else(damaged)?))
    }

    fn pop_to_mark(&mut self) -> Result<Vec<Id>> {
        let mark = self.marks.pop().filter(|&mark| mark <= self.stack.len()).ok_or_else(damaged)?;
        Ok(self.stack.split_off(mark))
    }
}

/// A little-endian integer in two's complement.
fn signed(bytes: &[u8]) -> Object<'static> {
    let sign = -i64::from(bytes.last().is_some_and(|&top| top >= 0x80));
    if bytes.len() > 8 {
        Object::Huge
    } else {
        Object::Int(bytes.iter().rev().fold(sign, |value, &byte| value << 8 | i64::from(byte)))
    }
}

pub(super) fn damaged() -> crate::Error {
    error!(Format, "its pickle is damaged")
}
