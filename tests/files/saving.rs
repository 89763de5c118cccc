//! What `save` writes.

use std::{fs, path::Path};

use cresset::{
    Device, ErrorKind, Tensor,
    io::{self, Data, LoadOptions},
};
use safetensors::SafeTensors;
use serde_json::Value;

use crate::{assert_fails, expected, parsers::safetensors_file, read};

/// Each sample, and the file in `saved/` that holds the same. `write_samples.py` has Python read those.
const SAVED: [(&str, &str); 2] = [("dtypes.pt", "flat.safetensors"), ("checkpoint.pt", "nested-v1.safetensors")];

fn describe(data: &Data) -> Value {
    expected::describe(data, Device::Cpu)
}

fn round_trip(data: &Data) -> Data {
    io::from_bytes(&io::to_bytes_blocking(data).unwrap()).unwrap()
}

fn save_all(device: Device) {
    for (sample, saved) in SAVED {
        let data = io::from_bytes_with(&read(&format!("samples/{sample}")), LoadOptions::new().device(device));
        assert!(io::to_bytes_blocking(&data.unwrap()).unwrap() == read(&format!("saved/{saved}")), "{saved}");
    }
}

#[test]
fn it_writes_the_files_that_python_has_read() {
    save_all(Device::Cpu);
}

#[cfg(feature = "gpu")]
#[test]
fn it_writes_the_same_from_the_gpu() {
    save_all(Device::Gpu);
}

#[test]
fn files_of_every_release_load() {
    for (sample, saved) in SAVED {
        let loaded = io::from_bytes(&read(&format!("saved/{saved}"))).unwrap();
        assert_eq!(describe(&loaded), expected::all("loads")[sample]);
    }
}

#[test]
fn the_safetensors_crate_reads_views_as_their_elements() {
    let views = io::from_bytes(&read("samples/views-legacy.pt")).unwrap();
    let bytes = io::to_bytes_blocking(&views).unwrap();
    let file = SafeTensors::deserialize(&bytes).unwrap();
    for name in ["t", "part", "wide", "none", "channels_last"] {
        let (ours, theirs) = (views.get(name).unwrap().as_tensor().unwrap(), file.tensor(name).unwrap());
        assert_eq!(*ours.shape(), *theirs.shape());
        assert_eq!(bytemuck::cast_slice::<f32, u8>(&ours.to_vec_blocking().unwrap()), theirs.data());
    }
}

#[test]
fn odd_data_comes_back() {
    let one = || Tensor::ones([1]).unwrap();
    let deepest = (0..48).fold(Data::from(1), |inner, _| Data::from_iter([("a", inner)]));
    let odd = [
        one().into(),
        Data::Null,
        f64::NAN.into(),
        Data::List(Vec::new()),
        Data::Dict(io::Dict::new()),
        Data::from_iter([("__metadata__", one())]),
        Data::from_iter([("tensor", "text"), ("float", "1")]),
        deepest.clone(),
    ];
    for data in odd {
        assert_eq!(describe(&round_trip(&data)), describe(&data));
    }
    assert_fails(io::to_bytes_blocking(&vec![deepest].into()), ErrorKind::Value, "save: the data is nested");
    let long = Data::Bytes(vec![0; 5_000_001]);
    assert_fails(io::to_bytes_blocking(&long), ErrorKind::Value, "more than 5000000 values");
}

#[test]
fn a_tensor_of_several_chunks_comes_back() {
    let values: Vec<i32> = (0..2_500_001).collect();
    let loaded = round_trip(&Tensor::from_slice(&values, [values.len()]).unwrap().into());
    assert!(loaded.as_tensor().unwrap().to_vec_blocking::<i32>().unwrap() == values);
}

#[test]
fn it_takes_the_tensors_as_they_are_at_the_call() {
    let tensor = Tensor::ones([1]).unwrap();
    let bytes = io::to_bytes(&tensor.clone().into());
    tensor.zero_().unwrap();
    let loaded = io::from_bytes(&pollster::block_on(bytes).unwrap()).unwrap();
    assert_eq!(loaded.as_tensor().unwrap().item_blocking::<f32>().unwrap(), 1.0);
}

#[test]
fn a_later_layout_or_other_tensors_are_refused() {
    let with = |layout: &str| {
        let tensor = serde_json::json!({ "dtype": "U8", "shape": [], "data_offsets": [0, 1] });
        let header = serde_json::json!({ "__metadata__": { "cresset": layout }, "a": tensor });
        io::from_bytes(&safetensors_file(header.to_string().as_bytes(), &[7]))
    };
    assert!(with(r#"{"version": 1, "value": {"tensor": "a"}}"#).is_ok());
    assert_fails(with(r#"{"version": 2, "value": {"tensor": "a"}}"#), ErrorKind::Format, "version 2");
    assert_fails(with(r#"{"version": 1, "value": {"tensor": "b"}}"#), ErrorKind::Format, "does not describe");
    assert_fails(with(r#"{"version": 1, "value": []}"#), ErrorKind::Format, "does not describe");
}

#[test]
fn a_file_is_replaced_whole_or_not_at_all() {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("saving");
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(folder.join("taken")).unwrap();
    let (path, other_name) = (folder.join("state.safetensors"), folder.join("old"));
    io::save(&1.into(), &path).unwrap();
    fs::hard_link(&path, &other_name).unwrap();
    io::save(&2.into(), &path).unwrap();

    let too_deep = (0..49).fold(Data::Null, |inner, _| vec![inner].into());
    assert_fails(io::save(&too_deep, &path), ErrorKind::Value, "state.safetensors: ");
    assert_fails(io::save(&3.into(), folder.join("taken")), ErrorKind::Io, "taken: ");
    assert_fails(io::save(&3.into(), folder.join("no/such")), ErrorKind::Io, "save: ");
    assert_eq!([other_name, path].map(|path| io::load(path).unwrap().as_int().unwrap()), [1, 2]);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 3, "a draft is left");
}
