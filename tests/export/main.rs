//! Exported programs, through the public API. `samples.py` writes the samples, with PyTorch's answers.

mod answers;
mod archive;
mod calls;
mod damage;

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use cresset::{Device, ErrorKind, Result};

#[cfg(feature = "gpu")]
const DEVICES: [Device; 2] = [Device::Cpu, Device::Gpu];
#[cfg(not(feature = "gpu"))]
const DEVICES: [Device; 1] = [Device::Cpu];

fn here(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/export").join(name)
}

/// The `.pt2` files in `folder` that have answers.
fn programs_in(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let answers = paths.filter(|path| path.extension().is_some_and(|extension| extension == "pt"));
    let mut programs: Vec<_> = answers.map(|path| path.with_extension("pt2")).collect();
    assert!(!programs.is_empty(), "{} has no model", folder.display());
    programs.sort();
    programs
}

fn check_all(folder: &Path, device: Device) {
    let fails = |path: &&PathBuf| {
        let (name, outcome) = (path.file_stem().unwrap().display(), answers::agrees(path, device));
        match &outcome {
            Ok(error) => println!("ok     {name} on the {device}: {error:.1e}"),
            Err(error) => println!("FAILED {name} on the {device}: {error}"),
        }
        outcome.is_err()
    };
    assert_eq!(programs_in(folder).iter().filter(fails).count(), 0, "some models disagree with PyTorch");
}

#[test]
fn the_samples_agree_with_pytorch() {
    DEVICES.into_iter().for_each(|device| check_all(&here("samples"), device));
}

#[test]
#[ignore = "`cargo xtask models` exports the models, and runs it"]
fn exported_models_agree_with_pytorch() {
    let device = env::var("CRESSET_DEVICE").map_or(Device::Cpu, |name| name.parse().unwrap());
    check_all(env::var_os("CRESSET_MODELS").expect("CRESSET_MODELS names a folder").as_ref(), device);
}

#[track_caller]
fn assert_fails<T>(outcome: Result<T>, kind: ErrorKind, words: &str) {
    let Err(error) = outcome else { panic!("it did not fail with {words:?}") };
    assert!(error.kind() == kind && error.to_string().contains(words), "got {error:?}, expected {kind:?} {words:?}");
}
