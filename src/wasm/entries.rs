//! The op table as JavaScript sees it: names in places, and strings by number.

use std::{cell::RefCell, sync::LazyLock};

use wasm_bindgen::prelude::*;

use crate::{
    ops,
    table::{Op, Param},
};

/// One name in one place. The generated bindings know it by its position in [`ENTRIES`].
pub(super) struct Entry {
    pub name: &'static str,
    #[cfg_attr(not(feature = "__describe"), expect(dead_code, reason = "only the generator reads it"))]
    pub place: u8,
    pub in_place: bool,
    pub overloads: Vec<&'static Op>,
}

pub(super) static ENTRIES: LazyLock<Vec<Entry>> = LazyLock::new(|| {
    let mut entries = Vec::new();
    for place in [Op::TORCH, Op::METHOD, Op::PROPERTY, Op::FUNCTIONAL, Op::LINALG] {
        let first = entries.len();
        for op in ops::table().filter(|op| op.places & place != 0) {
            let in_place_form = op.in_place_name.filter(|_| place == Op::METHOD && !op.always_in_place());
            for name in [op.name].into_iter().chain(in_place_form) {
                let in_place = op.always_in_place() || name != op.name;
                match entries[first..].iter_mut().find(|entry: &&mut Entry| entry.name == name) {
                    Some(entry) => entry.overloads.push(op),
                    None => entries.push(Entry { name, place, in_place, overloads: vec![op] }),
                }
            }
        }
    }
    entries
});

impl Entry {
    pub fn params(&self) -> impl Iterator<Item = &'static Param> {
        self.overloads.iter().flat_map(|op| op.params)
    }
}

#[wasm_bindgen(js_name = entryName)]
pub fn entry_name(entry: usize) -> String {
    camel_case(ENTRIES[entry].name)
}

#[wasm_bindgen(js_name = entryKeywords)]
pub fn entry_keywords(entry: usize) -> Vec<String> {
    ENTRIES[entry].params().map(|param| camel_case(param.name)).collect()
}

/// PyTorch's name as JavaScript spells it: each inner `_` goes, and what follows is capitalised.
pub(super) fn camel_case(name: &str) -> String {
    let stem = name.trim_end_matches('_');
    let mut parts = stem.split('_');
    let mut spelt = String::from(parts.next().unwrap_or_default());
    for mut part in parts.map(str::chars) {
        spelt.extend(part.next().map(|first| first.to_ascii_uppercase()));
        spelt.push_str(part.as_str());
    }
    spelt + &name[stem.len()..]
}

/// A string that JavaScript passes by number.
#[derive(Clone, Copy, Default)]
pub(super) struct Word {
    pub text: &'static str,
    /// The parameter that it names as a keyword, or nothing.
    pub param: &'static str,
}

/// How `...` is spelt in an index.
pub(super) const ELLIPSIS: &str = "...";

thread_local! {
    static WORDS: RefCell<Vec<Word>> = const { RefCell::new(Vec::new()) };
}

/// Numbers a string that is a keyword or a choice of some row, and gives 0 for any other.
/// JavaScript asks once for each.
#[wasm_bindgen(js_name = wordNumber)]
pub fn word_number(text: String) -> usize {
    let params = || ops::table().flat_map(|op| op.params);
    let is_spelt_so = |name: &&str| name.as_bytes().first() == text.as_bytes().first() && camel_case(name) == text;
    let param = params().map(|param| param.name).find(is_spelt_so);
    if param.is_none() && text != ELLIPSIS && !params().any(|param| param.kind.words.contains(&&*text)) {
        return 0;
    }
    WORDS.with_borrow_mut(|words| {
        words.push(Word { text: text.leak(), param: param.unwrap_or_default() });
        words.len()
    })
}

pub(super) fn word(number: usize) -> Word {
    WORDS.with_borrow(|words| words.get(number.wrapping_sub(1)).copied().unwrap_or_default())
}
