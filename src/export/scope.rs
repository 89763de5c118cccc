//! Turns the schema's arguments and sizes into expressions, giving each name a slot.

use std::mem;

use super::{
    graph::{Expr, Slot},
    host::HostOp,
    schema::{self, Json},
};
use crate::{
    Result,
    io::Dict,
    table::{Kind, Value},
};

/// How deeply a size's expression may nest.
const MAX_EXPRESSION_DEPTH: usize = 64;

#[derive(Default)]
pub(super) struct Scope {
    /// The values of the graph that is being read.
    names: Dict<Slot>,
    /// The dynamic sizes, such as `s77`, which all graphs share.
    pub symbols: Dict<Slot>,
    pub slot_count: usize,
}

impl Scope {
    pub fn new_slot(&mut self) -> Slot {
        self.slot_count += 1;
        self.slot_count - 1
    }

    /// Sets the names aside, for a subgraph with names of its own.
    pub fn swap_names(&mut self, names: Dict<Slot>) -> Dict<Slot> {
        mem::replace(&mut self.names, names)
    }

    /// New slots for the values that `arguments` name, with lists spread out.
    pub fn define(&mut self, arguments: &[Json]) -> Result<Vec<Slot>> {
        let mut slots = Vec::new();
        for argument in arguments {
            let (_, value) = schema::tagged(argument)?;
            for item in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
                let slot = self.new_slot();
                slots.push(slot);
                if let Some(name) = name_in(item) {
                    self.names.insert(name, slot);
                }
            }
        }
        Ok(slots)
    }

    pub fn read_all(&self, arguments: &Json) -> Result<Vec<Expr>> {
        schema::list(arguments)?.iter().map(|argument| self.read(argument)).collect()
    }

    /// The schema's `Argument`.
    pub fn read(&self, argument: &Json) -> Result<Expr> {
        let (tag, value) = schema::tagged(argument)?;
        match (tag.strip_suffix('s'), value) {
            (Some(tag), Json::Array(items)) => {
                items.iter().map(|item| self.read_one(tag, item)).collect::<Result<_>>().map(Expr::List)
            }
            _ => self.read_one(tag, value),
        }
    }

    fn read_one(&self, tag: &str, value: &Json) -> Result<Expr> {
        if let Some(name) = name_in(value).filter(|_| tag != "as_graph" && tag != "as_custom_obj") {
            let slot =
                self.names.get(name).ok_or_else(|| error!(Format, "its graph uses {name:.80} before making it"))?;
            let holds = match tag {
                "as_sym_int" => Kind::INT,
                "as_sym_float" => Kind::FLOAT,
                "as_sym_bool" => Kind::BOOL,
                _ => Kind::TENSOR,
            };
            return Ok(Expr::Slot(*slot, holds));
        }
        Ok(match tag {
            "as_none" => Expr::NONE,
            "as_bool" => Expr::scalar(*value == true),
            "as_int" | "as_memory_format" | "as_layout" => Expr::scalar(schema::int(value)?),
            "as_float" => Expr::scalar(schema::float(value)?),
            "as_string" => Expr::Constant(Value::Word(schema::text(value)?.to_owned().into())),
            "as_scalar_type" => Expr::word(schema::dtype(value)?.name()),
            "as_device" => Expr::Device,
            "as_sym_int" | "as_sym_float" | "as_sym_bool" | "as_optional_tensor" => self.read(value)?,
            _ => bail!(Unsupported, "it holds an argument {tag:.40}, which cresset does not read"),
        })
    }

    /// The schema's `SymInt`: a number, or an expression as SymPy's `srepr` writes it.
    pub fn size(&mut self, size: &Json) -> Result<Expr> {
        let Some(mut text) = size["as_expr"]["expr_str"].as_str() else { return self.read(size) };
        let expression = self.expression(&mut text, MAX_EXPRESSION_DEPTH).filter(|_| text.is_empty());
        expression.ok_or_else(|| schema::unexpected("a size", size))
    }

    pub fn sizes(&mut self, sizes: &Json) -> Result<Vec<Expr>> {
        schema::list(sizes)?.iter().map(|size| self.size(size)).collect()
    }

    /// Reads one expression off the front of `text`, nested at most `depth` deep.
    fn expression(&mut self, text: &mut &str, depth: usize) -> Option<Expr> {
        let (head, rest) = text.split_at(text.find(['(', ',', ')']).unwrap_or(text.len()));
        let Some(inner) = rest.strip_prefix('(') else {
            *text = rest;
            return head.parse::<i64>().ok().map(Expr::scalar);
        };
        if let "Symbol" | "Float" = head {
            let quoted = inner.split('\'').nth(1)?;
            *text = inner.split_once(')')?.1;
            return if head == "Symbol" {
                Some(self.symbol(quoted))
            } else {
                crate::io::json::float(quoted).map(Expr::scalar)
            };
        }
        let (function, mut args) = (HostOp::named(head)?, Vec::new());
        *text = inner;
        loop {
            args.push(self.expression(text, depth.checked_sub(1)?)?);
            let Some(next) = text.strip_prefix(", ") else { break };
            *text = next;
        }
        *text = text.strip_prefix(')')?;
        Some(Expr::Host(function, args))
    }

    fn symbol(&mut self, name: &str) -> Expr {
        let slot = self.symbols.get(name).copied().unwrap_or_else(|| self.new_slot());
        self.symbols.insert(name, slot);
        Expr::Slot(slot, Kind::INT)
    }
}

/// The name in a `TensorArgument`, or in a symbolic argument that is not a constant.
pub(super) fn name_in(value: &Json) -> Option<&str> {
    value["name"].as_str().or(value["as_name"].as_str())
}
