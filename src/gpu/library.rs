//! The text of `shaders/`, and the linker that takes from it only what one shader needs.

use std::{collections::HashMap, sync::LazyLock};

/// A file of `shaders/`, without comments or indentation, and with each top-level item on one line.
macro_rules! wgsl {
    ($name:literal) => {{
        const FILE: &str = include_str!(concat!("../../shaders/", $name, ".wgsl"));
        const TEXT: [u8; compact(FILE, &mut [])] = {
            let mut text = [0; _];
            compact(FILE, &mut text);
            text
        };
        const {
            match str::from_utf8(&TEXT) {
                Ok(text) => text,
                Err(_) => panic!("only whole lines and comments are dropped"),
            }
        }
    }};
}

/// Writes as much of the compact form as fits in `out`, and returns its full length. A line that is not indented, and
/// is no comment or closing brace, starts an item.
const fn compact(file: &str, out: &mut [u8]) -> usize {
    let file = file.as_bytes();
    let (mut at, mut length) = (0, 0);
    let (mut in_comment, mut in_indent) = (false, false);
    while at + 1 < file.len() {
        let (byte, next) = (file[at], file[at + 1]);
        in_comment = byte != b'\n' && (in_comment || (byte == b'/' && next == b'/'));
        in_indent = byte == b'\n' || (in_indent && byte == b' ');
        let ends_item = byte == b'\n' && !matches!(next, b' ' | b'}' | b'/' | b'\r' | b'\n');
        if ends_item || !(in_comment || in_indent) {
            if length < out.len() {
                out[length] = byte;
            }
            length += 1;
        }
        at += 1;
    }
    length
}

pub(super) static OPERAND_TEMPLATE: &str = wgsl!("operand");

static ITEMS: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
    let files = [
        wgsl!("prelude/convert"),
        wgsl!("prelude/exponential"),
        wgsl!("prelude/float"),
        wgsl!("prelude/generic"),
        wgsl!("prelude/integer"),
        wgsl!("prelude/special"),
        wgsl!("prelude/trigonometric"),
        wgsl!("attention"),
        wgsl!("generate"),
        wgsl!("index"),
        wgsl!("launch"),
        wgsl!("matmul"),
        wgsl!("pool"),
        wgsl!("quad_product"),
        wgsl!("quantized"),
        wgsl!("reduce"),
        wgsl!("rows"),
        wgsl!("scan"),
        wgsl!("sort"),
    ];
    files.into_iter().flat_map(items).collect()
});

/// Each line of `text`, after the name that it declares.
fn items(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.lines().filter_map(|item| {
        let mut words = item.split(|c| !is_word(c)).filter(|word| !word.is_empty());
        // The last four end the `var<…>` before a name.
        words.find(|&word| {
            matches!(word, "fn" | "const" | "alias" | "struct" | "uniform" | "workgroup" | "read" | "read_write")
        })?;
        Some((words.next()?, item))
    })
}

fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// Copies `text`, but has `replace` write each name or number. It is also given the text that follows.
pub(super) fn rewrite(mut text: &str, replace: &mut dyn FnMut(&str, &str, &mut String)) -> String {
    let mut out = String::new();
    while let Some(start) = text.find(is_word) {
        out.push_str(&text[..start]);
        let length = text[start..].find(|c| !is_word(c)).unwrap_or(text.len() - start);
        let (word, rest) = text[start..].split_at(length);
        replace(word, rest, &mut out);
        text = rest;
    }
    out + text
}

/// The item `entry` and all that it needs, from `generated`, which has one item to a line, and from the library.
///
/// Each name in `meanings` is replaced, then `T` and the prefix `T_` become `compute`. A function of a type that
/// has none of that name is made from the `ANY_` one in `prelude/generic.wgsl`.
pub(super) fn link(entry: &str, generated: &str, meanings: &[(String, String)], compute: &str) -> String {
    let generated: HashMap<_, _> = items(generated).collect();
    let find = |name: &str| match generated.get(name).or_else(|| ITEMS.get(name)) {
        Some(&item) => Some(item.to_owned()),
        None => {
            let (ty, function) = name.split_once('_').filter(|(ty, _)| ["f32", "i32", "i64"].contains(ty))?;
            Some(ITEMS.get(&*format!("ANY_{function}"))?.replace("ANY", ty))
        }
    };
    let mut shader = String::new();
    let mut names = vec![entry.to_owned()];
    let mut done = 0;
    while let Some(name) = names.get(done) {
        done += 1;
        let Some(item) = find(name) else { continue };
        shader += &rewrite(&item, &mut |word, _, out| {
            let word = meanings.iter().find(|(name, _)| name == word).map_or(word, |(_, meaning)| meaning);
            let is_field = out.ends_with('.');
            let start = out.len();
            match word.strip_prefix('T').filter(|rest| rest.is_empty() || rest.starts_with('_')) {
                Some(rest) => out.extend([compute, rest]),
                None => out.push_str(word),
            }
            if !is_field && !names.iter().any(|name| *name == out[start..]) {
                names.push(out[start..].to_owned());
            }
        });
        shader.push('\n');
    }
    shader
}
