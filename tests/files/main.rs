//! Loading and saving, through the public API. `write_samples.py` writes the samples, and what Python reads from them.

mod allocations;
mod damage;
mod expected;
mod parsers;
mod samples;
mod saving;

use std::{
    fs,
    path::{Path, PathBuf},
};

use cresset::{ErrorKind, Result};

fn here(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/files").join(name)
}

fn read(name: &str) -> Vec<u8> {
    fs::read(here(name)).unwrap()
}

#[track_caller]
fn assert_fails<T>(outcome: Result<T>, kind: ErrorKind, cause: &str) {
    let Err(error) = outcome else { panic!("it did not fail with {cause:?}") };
    assert!(error.kind() == kind && error.to_string().contains(cause), "got {error:?}, expected {kind:?} {cause:?}");
}
