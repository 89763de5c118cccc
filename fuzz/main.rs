//! Fuzzes the parser that `CRESSET_PARSER` names, after putting its seeds in the corpus, which is the first argument.

#![no_main]

#[path = "../tests/files/parsers.rs"]
mod parsers;

use std::{env, fs, path::Path, sync::LazyLock};

use parsers::{PARSERS, Parser};

static PARSER: LazyLock<Parser> = LazyLock::new(|| {
    let name = env::var("CRESSET_PARSER").unwrap_or_default();
    PARSERS.into_iter().find(|parser| parser.name == name).expect("CRESSET_PARSER names a parser")
});

fn plant_seeds() {
    let corpus = env::args().nth(1).expect("a folder for the corpus");
    fs::create_dir_all(&corpus).unwrap();
    for (number, seed) in PARSER.seeds("tests/files".as_ref()).iter().enumerate() {
        fs::write(Path::new(&corpus).join(format!("seed-{number}")), seed).unwrap();
    }
}

libfuzzer_sys::fuzz_target!(init: plant_seeds(), |input: &[u8]| {
    PARSER.check(input);
});
