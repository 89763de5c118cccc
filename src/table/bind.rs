//! Matches a Python-style call, with positions, keywords and overloads, to a row.

use std::{fmt::Write, mem};

use super::{Args, Kind, Op, Param, Value};
use crate::{DType, Error, Result, Scalar};

/// Picks the first of `overloads` that takes these arguments, and moves them into `args` in the row's order.
///
/// As in Python, `view(2, 3)` stands for `view([2, 3])` where a list is the only positional parameter left.
pub(crate) fn bind(
    overloads: &[&'static Op],
    positional: &mut [Value],
    keywords: &mut [(&str, Value)],
    args: &mut Args,
) -> Result<&'static Op> {
    // The overload that took the most arguments before it refused is the one that was most likely meant.
    let mut nearest: Option<(&'static Op, Refusal)> = None;
    for &op in overloads {
        let spread = spread_from(op, positional);
        match check(op, &positional[..spread.unwrap_or(positional.len())], spread.is_some(), keywords) {
            Ok(()) => {
                take(op, positional, spread, keywords, args);
                return Ok(op);
            }
            Err(refusal) if nearest.as_ref().is_none_or(|(_, best)| refusal.progress() > best.progress()) => {
                nearest = Some((op, refusal));
            }
            Err(_) => {}
        }
    }
    let (op, refusal) = nearest.ok_or_else(|| error!(Value, "there is no such op"))?;
    Err(refusal.explain(op, positional, keywords).in_op(op.name))
}

/// Where the loose items of a list begin, if the call spells its last positional parameter that way.
fn spread_from(op: &Op, positional: &[Value]) -> Option<usize> {
    let last = op.positional.checked_sub(1)?;
    let (kind, items) = (op.params[last].kind, positional.get(last..)?);
    let is_only_list = op.params[..last].iter().all(|param| param.kind.has(Kind::TENSOR | Kind::TEXT)) && last <= 1;
    let ints = || kind.has(Kind::INTS) && items.iter().all(|item| matches!(item, Value::Scalar(Scalar::Int(_))));
    let tensors = || kind.has(Kind::TENSORS) && items.iter().all(|item| matches!(item, Value::Tensor(_)));
    (is_only_list && ((items.len() > 1 && ints()) || (!items.is_empty() && tensors()))).then_some(last)
}

enum Refusal {
    TooMany,
    UnknownKeyword(usize),
    Repeated(usize),
    /// The parameter, and the argument, counting keywords after the positional ones.
    WrongKind(usize, usize),
    Missing(usize),
}

fn check(op: &Op, positional: &[Value], spread: bool, keywords: &[(&str, Value)]) -> Result<(), Refusal> {
    if positional.len() > op.positional {
        return Err(Refusal::TooMany);
    }
    if let Some(at) = positional.iter().zip(op.params).position(|(value, param)| !param.kind.admits(value)) {
        return Err(Refusal::WrongKind(at, at));
    }
    let mut given = (1u32 << (positional.len() + usize::from(spread))) - 1;
    for (keyword, (name, value)) in keywords.iter().enumerate() {
        let at = op.params.iter().position(|param| param.name == *name).ok_or(Refusal::UnknownKeyword(keyword))?;
        if given & 1 << at != 0 {
            return Err(Refusal::Repeated(at));
        }
        if !op.params[at].kind.admits(value) {
            return Err(Refusal::WrongKind(at, op.positional + keyword));
        }
        given |= 1 << at;
    }
    match op.params.iter().enumerate().position(|(at, param)| given & 1 << at == 0 && param.default.is_none()) {
        Some(at) => Err(Refusal::Missing(at)),
        None => Ok(()),
    }
}

fn take(op: &Op, positional: &mut [Value], spread: Option<usize>, keywords: &mut [(&str, Value)], args: &mut Args) {
    let (single, items) = positional.split_at_mut(spread.unwrap_or(positional.len()));
    for value in single {
        args.push(mem::take(value));
    }
    match items {
        [] => {}
        [Value::Tensor(_), ..] => args.push(Value::Tensors(items.iter().flat_map(Value::tensors).cloned().collect())),
        _ => args.push(Value::Ints(items.iter().map(<i64 as super::ParamType>::see).collect())),
    }
    for param in &op.params[args.len()..] {
        let keyword = keywords.iter_mut().find(|(name, _)| *name == param.name);
        args.push(keyword.map_or_else(|| param.default_value(), |(_, value)| mem::take(value)));
    }
}

impl Refusal {
    /// How far the call got. Keywords are looked at after every position, and missing arguments last.
    fn progress(&self) -> usize {
        const PAST_EVERY_ARGUMENT: usize = u32::BITS as usize;
        match *self {
            Self::TooMany => 0,
            Self::WrongKind(_, argument) => 1 + argument,
            Self::UnknownKeyword(_) | Self::Repeated(_) => PAST_EVERY_ARGUMENT,
            Self::Missing(_) => PAST_EVERY_ARGUMENT + 1,
        }
    }

    #[cold]
    fn explain(&self, op: &Op, positional: &[Value], keywords: &[(&str, Value)]) -> Error {
        match *self {
            Self::TooMany => {
                error!(Value, "takes at most {} positional arguments, but {} came", op.positional, positional.len())
            }
            Self::UnknownKeyword(keyword) => error!(Value, "takes no keyword {} here", keywords[keyword].0),
            Self::Repeated(at) => error!(Value, "{} is given both by position and by keyword", op.params[at].name),
            Self::Missing(at) => error!(Value, "the argument {} is missing", op.params[at].name),
            Self::WrongKind(at, argument) => {
                let value = argument.checked_sub(op.positional).map_or_else(|| &positional[at], |at| &keywords[at].1);
                let Param { name, kind, .. } = op.params[at];
                let message = format!("{name} must be {}, not {value}", describe(kind));
                match kind.words {
                    words if words == DType::NAMES => error!(DType, "{message}"),
                    words if words == crate::Device::NAMES => error!(Device, "{message}"),
                    _ => error!(Value, "{message}"),
                }
            }
        }
    }
}

fn describe(kind: Kind) -> String {
    let phrases = [
        (kind.has(Kind::TENSOR), "a tensor"),
        (kind.has(Kind::TENSORS), "a list of tensors"),
        (kind.has(Kind::FLOAT), "a number"),
        (kind.has(Kind::INT) && !kind.has(Kind::FLOAT), "an integer"),
        (kind.has(Kind::BOOL) && !kind.has(Kind::FLOAT), "a boolean"),
        (kind.has(Kind::FLOATS), "a list of numbers"),
        (kind.has(Kind::INTS) && !kind.has(Kind::FLOATS), "a list of integers"),
        (kind.has(Kind::PAIR), "two lists of integers"),
        (kind.has(Kind::TEXT), "a string"),
        (kind.has(Kind::INDICES), "a list of indices"),
        (kind.has(Kind::GENERATOR), "a generator"),
    ];
    let mut text = String::new();
    for (_, phrase) in phrases.iter().filter(|(applies, _)| *applies) {
        let _ = write!(text, " or {phrase}");
    }
    for word in kind.words {
        let _ = write!(text, " or \"{word}\"");
    }
    text.split_off(" or ".len())
}
