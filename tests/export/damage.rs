//! Programs that cannot run, files that are no programs, and programs that are damaged at random.

use std::{fs, panic};

use cresset::{ErrorKind, export, io};
use proptest::{
    prelude::Rng,
    test_runner::{RngAlgorithm, TestRng},
};
use serde_json::{Value, json};

use crate::{
    answers::inputs_of,
    archive::{GRAPH, record, with_record},
    assert_fails, here, programs_in,
};

const WEIGHTS: &str = "model_weights_config.json";
const MUTANTS: usize = 60;

#[test]
fn every_missing_op_is_named_once() {
    let all = "lacking.pt2: it uses ops that cresset lacks: aten.linalg_inv.default, aten.special_bessel_j0.default";
    let error = export::load(here("refused/lacking.pt2")).err().unwrap();
    assert!(error.kind() == ErrorKind::Unsupported && error.to_string().ends_with(all), "{error:?}");
}

#[test]
fn other_files_are_refused() {
    let file = fs::read(here("samples/classifier.pt2")).unwrap();
    assert_fails(export::load(here("samples/classifier.pt")), ErrorKind::Format, "a checkpoint opens with load");
    assert_fails(export::load(here("absent.pt2")), ErrorKind::Io, "absent.pt2");
    assert_fails(export::from_bytes(b"<!doctype html>"), ErrorKind::Format, "HTML");
    assert_fails(export::from_bytes(&file[..file.len() / 2]), ErrorKind::Format, "cut short");
    assert_fails(export::from_bytes(&with_record(&file, "weight_0", &[0; 8])), ErrorKind::Format, "does not fit");
}

#[test]
fn what_a_graph_cannot_have_is_refused() {
    let file = fs::read(here("samples/language-core.pt2")).unwrap();
    let graph = str::from_utf8(record(&file, GRAPH).unwrap()).unwrap();
    let edited =
        |old: &str, new: &str| export::from_bytes(&with_record(&file, GRAPH, graph.replace(old, new).as_bytes()));
    assert_fails(edited(r#""major": 8"#, r#""major": 9"#), ErrorKind::Unsupported, "its schema has version 9");
    // Internal rows trust their callers.
    assert_fails(edited("aten.sin.", "aten.row_major_copy."), ErrorKind::Unsupported, "aten.row_major_copy");
    assert_fails(edited("Symbol(", &"Add(".repeat(10_000)), ErrorKind::Format, "expected a size");
    // This makes the normalisation's mean the result that is used.
    let mean = edited("native_layer_norm_unused_1", "getitem");
    assert_fails(mean, ErrorKind::Unsupported, "aten.native_layer_norm.default (with its further results)");
}

/// The JSON pointer of every value outside the `…_values` tables, which are large and mostly unread.
fn places(json: &Value, pointer: String, found: &mut Vec<String>) {
    match json {
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(at, item)| places(item, format!("{pointer}/{at}"), found))
        }
        Value::Object(entries) => (entries.iter().filter(|(key, _)| !key.ends_with("_values")))
            .for_each(|(key, item)| places(item, format!("{pointer}/{key}"), found)),
        _ => {}
    }
    found.push(pointer);
}

/// The JSON stays well formed, so that the damage reaches the steps that run. `tests/files` damages its bytes.
#[test]
fn mutants_run_or_are_refused() {
    let mut random = TestRng::from_seed(RngAlgorithm::XorShift, b"cresset's graphs");
    let mut below = |bound: usize| random.next_u32() as usize % bound;
    let (mut refused, mut failed, mut ran) = (0, 0, 0);
    for path in programs_in(&here("samples")) {
        let (file, answers) = (fs::read(&path).unwrap(), io::load(path.with_extension("pt")).unwrap());
        let inputs = inputs_of(&answers.get("runs").unwrap().as_list().unwrap()[0]);
        for (name, count) in [(GRAPH, MUTANTS), (WEIGHTS, MUTANTS / 4)] {
            let (original, mut pointers) =
                (serde_json::from_slice::<Value>(record(&file, name).unwrap()).unwrap(), Vec::new());
            places(&original, String::new(), &mut pointers);
            for _ in 0..count {
                let pointer = &pointers[below(pointers.len())];
                // What stands under the same key elsewhere is most likely to be accepted.
                let key = &pointer[pointer.rfind('/').unwrap_or(0)..];
                let kin: Vec<_> = pointers.iter().filter(|other| other.ends_with(key)).collect();
                let value = match below(4) {
                    0 => json!([0, -1, 5, i64::MAX, i64::MIN, null, [], "", 0.5])[below(9)].clone(),
                    _ => original.pointer(kin[below(kin.len())]).unwrap().clone(),
                };
                let mut mutant = original.clone();
                *mutant.pointer_mut(pointer).unwrap() = value.clone();
                let mutant = with_record(&file, name, mutant.to_string().as_bytes());
                let run = || export::from_bytes(&mutant).map(|program| program.module().call(&inputs));
                match panic::catch_unwind(panic::AssertUnwindSafe(run)) {
                    Ok(Err(error)) if matches!(error.kind(), ErrorKind::Format | ErrorKind::Unsupported) => {
                        refused += 1
                    }
                    Ok(Ok(Err(_))) => failed += 1,
                    Ok(Ok(Ok(_))) => ran += 1,
                    other => panic!("{} with {value} at {pointer}: {other:?}", path.display()),
                }
            }
        }
    }
    assert!(refused > 0 && failed > 0 && ran > 0, "{refused} were refused, {failed} failed and {ran} ran");
}
