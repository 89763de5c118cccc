//! An exported program as a module: its state, its inputs and the modes that it runs in.

use cresset::{
    DType, Device, ErrorKind, Result, Tensor, autocast,
    export::{self, ExportedModule},
    io::Data,
    is_grad_enabled,
    nn::{Forward, Module},
};

use crate::{DEVICES, assert_fails, here};

fn sample(name: &str) -> ExportedModule {
    export::load(here(&format!("samples/{name}.pt2"))).unwrap().module()
}

fn ids(shape: [usize; 2]) -> Data {
    Tensor::zeros(shape).unwrap().long().unwrap().into()
}

fn mask(shape: [usize; 2]) -> Data {
    Tensor::ones(shape).unwrap().bool().unwrap().into()
}

fn keywords<const N: usize>(entries: [(&str, Data); N]) -> Data {
    entries.into_iter().collect()
}

#[test]
fn state_has_pytorchs_names_and_ties() -> Result<()> {
    let model = sample("language");
    let (parameters, state) = (model.named_parameters(), model.state_dict()?);
    assert!(parameters.keys().eq(["embed.weight", "norm.weight", "norm.bias"]));
    assert!(parameters.values().map(Tensor::requires_grad).eq([true, true, false]));
    assert!(state.keys().eq(["embed.weight", "norm.weight", "norm.bias", "head.weight"]));
    assert!(state["head.weight"].shares_storage(&state["embed.weight"]));
    assert!(model.named_buffers().keys().eq(["rates"]));
    Ok(())
}

#[test]
fn inputs_go_by_position_or_by_name() -> Result<()> {
    let model = sample("language");
    let logits = |args: &[Data]| model.call(args)?.get("logits")?.as_tensor()?.to_vec_blocking::<f32>();
    let expected = logits(&[ids([2, 3]), keywords([("mask", mask([2, 3])), ("scale", 0.5.into())])])?;
    assert_eq!(logits(&[ids([2, 3]), mask([2, 3])])?, expected);
    assert_eq!(logits(&[keywords([("mask", mask([2, 3])), ("input_ids", ids([2, 3]))])])?, expected);
    Ok(())
}

#[test]
fn wrong_inputs_are_named_with_what_was_exported() {
    use ErrorKind::{DType, Shape, Value};

    let model = sample("language");
    let refuses = |args: &[Data], kind, words| assert_fails(model.call(args), kind, words);
    let (x, m) = (ids([2, 3]), mask([2, 3]));
    refuses(&[ids([2, 10]), m.clone()], Shape, "input_ids has shape [2, 10], but was exported for [0 or more, 0 to 9]");
    refuses(&[x.clone(), mask([2, 4])], Shape, "mask has shape [2, 4], but was exported for [2, 3]");
    refuses(&[m.clone(), m.clone()], DType, "forward: input_ids is bool, but was exported as int64");
    refuses(&[3.into(), m.clone()], Value, "input_ids is 3, but was exported as a tensor");
    refuses(&[x.clone(), m.clone(), 2.0.into()], Value, "scale is 2.0, but the export fixed it at 0.5");
    refuses(
        &[x.clone(), m.clone(), 0.5.into(), 1.into()],
        Value,
        "4 inputs came, and it takes only input_ids, mask, scale",
    );
    refuses(&[x.clone(), keywords([("masks", m)])], Value, "there is no input masks");
    refuses(&[x.clone(), keywords([("input_ids", x.clone())])], Value, "both by position and by keyword");
    refuses(&[x], Value, "the input mask is missing");
}

#[test]
fn nested_inputs_are_checked_and_written() -> Result<()> {
    for model in [sample("nested"), sample("nested-core")] {
        let tally = Tensor::zeros(2)?;
        let call = |length: usize, tallies: usize| {
            let tallies: Vec<_> = [tally.clone(), Tensor::ones(2)?].into_iter().take(tallies).collect();
            model.call(&[keywords([("signal", Tensor::ones(length)?.into()), ("tallies", tallies.into())]), 4.into()])
        };
        for length in [4, 7, 18] {
            assert_fails(call(length, 2), ErrorKind::Shape, "but was exported for [6 to 16 in steps of 2]");
        }
        assert_fails(call(8, 1), ErrorKind::Value, "batch.tallies was exported as a list of 2");
        call(8, 2)?;
        assert_eq!(tally.to_vec_blocking::<f32>()?, [1.0, 1.0]);
    }
    Ok(())
}

#[test]
fn it_follows_its_weights_and_autocast() -> Result<()> {
    for device in DEVICES {
        let (model, images) = (sample("classifier"), Tensor::ones([2, 3, 8, 8])?.to(device)?);
        if device == Device::Gpu {
            assert_fails(model.forward(&images), ErrorKind::Device, "is on the gpu, and the model on the cpu");
        }
        model.to(device)?;
        assert_eq!(model.forward(&images)?.device(), device);
        assert_eq!(autocast(DType::BFloat16, || model.forward(&images))?.dtype(), DType::BFloat16);
        model.to_dtype(DType::Float16)?;
        assert_eq!(model.forward(&images.half()?)?.dtype(), DType::Float16);
    }
    Ok(())
}

#[test]
fn a_failure_names_its_node_and_leaves_no_mode_on() -> Result<()> {
    let model = sample("language");
    // It is used where gradients are off.
    model.named_buffers()["rates"].set_data(&Tensor::ones(5)?)?;
    assert_fails(model.call(&[ids([2, 3]), mask([2, 3])]), ErrorKind::Shape, "forward: aten.add.Tensor at add");
    assert!(is_grad_enabled());
    Ok(())
}
