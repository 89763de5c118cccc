//! Files as Python writes them.

use cresset::{
    Device, ErrorKind,
    io::{self, LoadOptions},
};

use crate::{assert_fails, expected, here, read};

fn load_all(device: Device) {
    for (name, wanted) in expected::all("loads") {
        let loaded = io::load_with(here("samples").join(&name), LoadOptions::new().device(device));
        match (&*name, device) {
            ("float64.pt", Device::Gpu) => assert_fails(loaded, ErrorKind::Unsupported, "float64"),
            _ => assert_eq!(expected::describe(&loaded.unwrap(), device), wanted, "{name}"),
        }
    }
}

#[test]
fn each_loads_as_in_python() {
    load_all(Device::Cpu);
}

#[cfg(feature = "gpu")]
#[test]
fn each_loads_to_the_gpu() {
    load_all(Device::Gpu);
}

#[test]
fn each_refusal_names_the_file_and_the_cause() {
    for (name, wanted) in expected::all("refusals") {
        let error = io::load(here("samples").join(&name)).expect_err(&name);
        let (message, cause) = (error.to_string(), wanted["message"].as_str().unwrap());
        assert_eq!(error.kind().code(), wanted["code"], "{message}");
        assert!(message.starts_with("load: ") && message.contains(&name) && message.contains(cause), "{message}");
    }
}

#[test]
fn views_of_one_storage_still_share_it() {
    for name in ["samples/views.pt", "samples/views-legacy.pt"] {
        let views = io::from_bytes(&read(name)).unwrap().to_tensors().unwrap();
        views["part"].fill_(-1).unwrap();
        assert_eq!(views["base"].to_vec_blocking::<i32>().unwrap()[5..9], [5, -1, 7, -1], "{name}");
    }
}

#[test]
fn what_cannot_be_reached_is_named() {
    assert_fails(io::load("no-such.pt"), ErrorKind::Io, "load: no-such.pt: ");
    assert_fails(io::load(here("samples")), ErrorKind::Io, "samples: ");
    assert_fails(io::from_bytes(&read("samples/model.index.json")), ErrorKind::Format, "only from a path or URL");
}
