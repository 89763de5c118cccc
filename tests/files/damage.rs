//! Files that are cut short, that lie about their sizes, or that are damaged at random.

use std::panic;

use cresset::{ErrorKind, io};
use proptest::{
    prelude::Rng,
    test_runner::{RngAlgorithm, TestRng},
};

use crate::{
    allocations::largest_in,
    assert_fails, expected, here,
    parsers::{PARSERS, safetensors_file, torch_file},
    read,
};

/// More than any buffer of fixed size that loading uses.
const SMALL: usize = 2 << 20;
const MUTANTS: usize = 1500;

#[track_caller]
fn assert_refused(file: &[u8], cause: &str) {
    let (outcome, largest) = largest_in(|| io::from_bytes(file));
    assert_fails(outcome, ErrorKind::Format, cause);
    assert!(largest < SMALL, "{largest} bytes were allocated");
}

fn replaced(file: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    let at = file.windows(old.len()).rposition(|bytes| bytes == old).unwrap();
    [&file[..at], new, &file[at + old.len()..]].concat()
}

#[test]
fn every_cut_is_refused() {
    for name in expected::all("loads").keys().filter(|name| !name.ends_with(".json")) {
        let file = read(&format!("samples/{name}"));
        for length in (1..file.len()).step_by(7).chain([file.len() - 1]) {
            // Its first bytes do not yet say what it is.
            assert_refused(&file[..length], if length < 9 { "" } else { "cut short" });
        }
    }
}

#[test]
fn safetensors_sizes_must_be_backed() {
    let tensor = |shape: &str, offsets: &str| {
        let header = format!(r#"{{"w": {{"dtype": "F32", "shape": [{shape}], "data_offsets": [{offsets}]}}}}"#);
        safetensors_file(header.as_bytes(), &[0; 8])
    };
    assert!(io::from_bytes(&tensor("2", "0, 8")).is_ok());
    assert_refused(&tensor("250000000", "0, 1000000000"), "cut short");
    assert_refused(&tensor("250000000", "0, 8"), "the tensor w: F32 of shape [250000000] takes 1000000000 bytes");
    assert_refused(&tensor("4294967296, 4294967296", "0, 0"), "overflows");
    assert_refused(&tensor("-2", "0, 8"), "-2 is not a size");
    assert_refused(&tensor("1", "4, 8"), "starts at 4");
    assert_refused(&tensor("1", "0, 4"), "past the end");
    assert_refused(&tensor("2", "8"), "two offsets");
    for (length, cause) in [(90_000_000u64, "cut short"), (1 << 30, "past the limit"), (u64::MAX, "past the limit")] {
        assert_refused(&[&length.to_le_bytes()[..], br#"{"w": "#].concat(), cause);
    }
    assert_refused(&safetensors_file(&[b"{\"w\":", &[b'['; 1000][..]].concat(), &[]), "recursion limit");
}

#[test]
fn numpy_sizes_must_be_backed() {
    let npy = read("samples/fortran.npy");
    assert_refused(&replaced(&npy, b"(2, 3), }        ", b"(2, 300000000), }"), "cut short");
    assert_refused(&replaced(&npy, b"True", b"1   "), "header is damaged");
    assert_refused(b"\x93NUMPY\x02\x00\xff\xff\xff\x04{", "cut short");

    // The last entry's size once expanded, in the central directory.
    let mut npz = read("samples/deflated.npz");
    let record = npz.windows(4).rposition(|bytes| bytes == b"PK\x01\x02").unwrap();
    npz[record + 24..record + 28].copy_from_slice(&1_000_000_000u32.to_le_bytes());
    assert_refused(&npz, "cannot expand");
}

#[test]
fn a_changed_element_fails_its_checksum() {
    let file = read("samples/float64.pt");
    assert_refused(&replaced(&file, &0.1f64.to_le_bytes(), &0.2f64.to_le_bytes()), "checksum");
}

#[test]
fn pickled_sizes_must_be_backed() {
    let tensor = |count: i32, offset: u8, size: i32| {
        let storage = b"\x80\x02ctorch._utils\n_rebuild_tensor\n((U\x07storagectorch\nFloatStorage\nU\x010U\x03cpuJ";
        let (count, size) = (count.to_le_bytes(), size.to_le_bytes());
        torch_file(&[&storage[..], &count, b"tQK", &[offset], b"J", &size, b"\x85K\x01\x85tR."].concat())
    };
    assert!(io::from_bytes(&tensor(64, 1, 63)).is_ok());
    assert_refused(&tensor(64, 2, 63), "does not fit its storage of 64 elements");
    assert_refused(&tensor(250_000_000, 0, 1), "cut short");
    assert_refused(&torch_file(b"\x80\x04\x8e\x00\x00\x00\x40\x00\x00\x00\x00."), "cut short");
    assert_refused(&torch_file(b"\x80\x02Nr\xff\xff\xff\x7f."), "damaged");
    assert_refused(&torch_file(&[&b"\x80\x02N"[..], &[0x85; 10_000], b"."].concat()), "nested more than 48 deep");
}

fn mutate(seed: &[u8], random: &mut TestRng) -> Vec<u8> {
    let mut below = |bound: usize| random.next_u32() as usize % bound;
    let mut bytes = seed.to_vec();
    for _ in 0..=below(3) {
        let (at, from) = (below(bytes.len()), below(seed.len()));
        let piece = &seed[from..seed.len().min(from + 1 + below(12))];
        match below(6) {
            0 => bytes[at] ^= 1 << below(8),
            1 => bytes[at] = b"\x00\x01\x7f\x80\xff-09"[below(8)],
            2 => bytes[at] = bytes[at].wrapping_add([1, 255][below(2)]),
            3 => drop(bytes.splice(at..at, piece.iter().copied())),
            4 => drop(bytes.splice(at..bytes.len().min(at + piece.len()), piece.iter().copied())),
            _ => drop(bytes.drain(at.max(1)..bytes.len().min(at + piece.len()))),
        }
    }
    bytes
}

#[test]
fn mutants_load_or_are_refused() {
    let mut random = TestRng::from_seed(RngAlgorithm::XorShift, b"cresset's mutant");
    for parser in PARSERS {
        let (name, seeds, mut loaded) = (parser.name, parser.seeds(&here("")), 0);
        assert!(!seeds.is_empty(), "{name} has no seed");
        for mutant in seeds.iter().cycle().take(MUTANTS).map(|seed| mutate(seed, &mut random)) {
            let (outcome, largest) = largest_in(|| panic::catch_unwind(|| parser.check(&mutant)));
            assert!(outcome.is_ok() && largest < SMALL, "{name}, with a block of {largest}: {}", mutant.escape_ascii());
            loaded += usize::from(outcome.is_ok_and(|has_loaded| has_loaded));
        }
        // Else the mutants do not reach far. An index never loads from bytes.
        assert!(loaded < MUTANTS && (loaded > 0 || name == "index"), "{loaded} mutants of {name} loaded");
    }
}
