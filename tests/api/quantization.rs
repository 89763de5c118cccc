//! Quantised weights. `tests/export/quantized.py` writes the samples.

use cresset::{
    DType, Device, ErrorKind, Generator, Result, Tensor,
    autograd::{self, BackwardOptions},
    export,
    io::{self, Data, LoadOptions},
    nn::{Embedding, Forward, Linear, Module, Parameter},
    options::{LinearOptions, RandnOptions},
    quantization::{
        Scheme::{self, Int4, Int8},
        dequantize, quantize, quantize_,
    },
};

use crate::{DEVICES, assert_fails, values};

fn random(shape: &[usize], device: Device) -> Result<Tensor> {
    let seed = shape.iter().fold(1, |seed, &size| seed * 31 + size as u64);
    Tensor::randn_with(shape, RandnOptions::new().generator(&Generator::new(seed)))?.to(device)
}

/// The length of the difference, as a share of the length of `expected`.
fn distance(actual: &Tensor, expected: &Tensor) -> f32 {
    assert_eq!(actual.shape(), expected.shape());
    let (actual, expected) = (values(actual), values(expected));
    let difference: f32 = actual.iter().zip(&expected).map(|(a, b)| (a - b).powi(2)).sum();
    (difference / expected.iter().map(|b| b * b).sum::<f32>().max(f32::MIN_POSITIVE)).sqrt()
}

fn each(test: impl Fn(Device, Scheme) -> Result<()>) -> Result<()> {
    DEVICES.into_iter().try_for_each(|device| [Int8, Int4].into_iter().try_for_each(|scheme| test(device, scheme)))
}

fn sample(name: &str) -> String {
    format!("{}/tests/export/quantized/{name}", env!("CARGO_MANIFEST_DIR"))
}

#[test]
fn weights_of_any_width_come_back_close() -> Result<()> {
    each(|device, scheme| {
        for columns in [0, 1, 2, 31, 32, 34, 63, 96] {
            let weight = random(&[columns, 40], device)?.t()?;
            let packed = quantize(&weight, scheme)?;
            let is_narrow = scheme == Int4 && columns % 2 == 0;
            assert_eq!(packed.dtype(), if is_narrow { DType::UInt8 } else { DType::Int8 });
            assert!(distance(&dequantize(&packed)?, &weight) < if is_narrow { 0.07 } else { 0.006 }, "{columns}");
            assert!(
                !columns.is_multiple_of(32) || 8 * packed.numel() == weight.numel() * if is_narrow { 5 } else { 9 }
            );
        }
        let extremes =
            Tensor::from_slice(&[0.0, 0.0, 3e37, -3e37, 1e-30, 0.0, f32::NAN, 1.0, f32::INFINITY, 1.0], [5, 2])?;
        let back = values(&dequantize(&quantize(&extremes.to(device)?, scheme)?)?);
        assert!(back.iter().zip(values(&extremes)).take(6).all(|(a, b)| (a - b).abs() <= b.abs() / 10.0), "{back:?}");
        assert!(!back[6].is_finite() && !back[8].is_finite());
        Ok(())
    })
}

#[test]
fn products_and_gradients_are_those_of_the_dequantised_weight() -> Result<()> {
    each(|device, scheme| {
        for [rows, columns, features] in
            [[1, 70, 9], [3, 33, 2], [20, 38, 5], [0, 8, 3], [2, 0, 3], [2, 8, 0], [17, 4100, 130]]
        {
            let packed = quantize(&random(&[features, columns], device)?, scheme)?;
            let [input, bias] =
                [&[rows, 1, columns][..], &[features]].map(|shape| random(shape, device)?.requires_grad_(true));
            let (input, bias) = (input?, bias?);
            let answers = |weight: &Tensor| -> Result<Vec<Tensor>> {
                let output = input.linear_with(weight, LinearOptions::new().bias(&bias))?;
                let options = BackwardOptions::new().create_graph(true);
                let first = autograd::grad_with(&[&output.square()?.sum()?], &[&input, &bias], options)?;
                let first: Vec<_> = first.into_iter().flatten().collect();
                let second = autograd::grad(&[&first[0].square()?.sum()?], &[&input])?;
                Ok([output].into_iter().chain(first).chain(second).collect())
            };
            for (actual, expected) in answers(&packed)?.iter().zip(&answers(&dequantize(&packed)?)?) {
                assert!(distance(actual, expected) < 2e-4, "{rows} × {columns} × {features} on the {device}");
            }
        }
        Ok(())
    })
}

#[test]
fn inputs_may_be_halves_or_views_and_rows_may_be_looked_up() -> Result<()> {
    each(|device, scheme| {
        let packed = quantize(&random(&[7, 38], device)?.bfloat16()?, scheme)?.narrow(0, 1, 5)?;
        let (floats, input) = (dequantize(&packed)?, random(&[38, 2], device)?.t()?.half()?);
        let output = input.linear(&packed)?;
        assert!(output.dtype() == DType::Float16 && distance(&output, &input.float()?.linear(&floats)?) < 1e-3);
        let ids = Tensor::from_slice(&[4i64, 0, 4, 2], [2, 2])?;
        assert_eq!(distance(&ids.embedding(&packed)?, &ids.embedding(&floats)?), 0.0);
        assert!(values(&input.float()?.fill_(f64::NAN)?.linear(&packed)?).iter().all(|value| value.is_nan()));
        Ok(())
    })
}

#[test]
fn mistakes_are_refused() -> Result<()> {
    let packed = quantize(&Tensor::ones([3, 10])?, Int4)?;
    assert_fails(Tensor::ones([12])?.linear(&packed), ErrorKind::Shape, "[3, 10] to [12]");
    assert_fails(Tensor::arange(10)?.linear(&packed), ErrorKind::DType, "not int64");
    let long_bias = LinearOptions::new().bias(Tensor::ones([4])?);
    assert_fails(Tensor::ones([10])?.linear_with(&packed, long_bias), ErrorKind::Shape, "[4]");
    assert_fails(Tensor::arange(4)?.embedding(&packed), ErrorKind::Index, "3");
    assert_fails(quantize(&packed, Int8), ErrorKind::DType, "quantize: it takes floating-point values");
    assert_fails(quantize(&Tensor::ones([3])?, Int8), ErrorKind::Shape, "must be a matrix");
    assert_fails(dequantize(&packed.repeat([1, 2, 1])?), ErrorKind::Value, "not a quantised weight");
    assert_fails(dequantize(&packed.narrow(2, 0, 7)?), ErrorKind::Value, "not a quantised weight");
    assert_fails("int2".parse::<Scheme>(), ErrorKind::Value, "int8 or int4");
    Ok(())
}

struct Net {
    embed: Embedding,
    hidden: Linear,
    shared: Linear,
    also_used: Parameter,
    head: Linear,
}
cresset::module!(Net { embed, hidden, shared, also_used, head });

impl Net {
    fn new() -> Result<Self> {
        let (embed, shared, mut head) = (Embedding::new(9, 40)?, Linear::new(40, 40)?, Linear::new(40, 9)?);
        head.weight = embed.weight.clone();
        Ok(Self { embed, hidden: Linear::new(40, 40)?, also_used: shared.weight.clone(), shared, head })
    }

    fn run(&self) -> Result<Tensor> {
        self.head.forward(&self.shared.forward(&self.hidden.forward(&self.embed.forward(&Tensor::arange(9)?)?)?)?)
    }
}

#[test]
fn a_module_is_quantised_in_place_and_saves_loads_and_moves() -> Result<()> {
    each(|device, scheme| {
        let (net, other) = (Net::new()?, Net::new()?);
        net.to(device)?;
        let plain = net.run()?;
        plain.sum()?.backward()?;
        assert_eq!(quantize_(&net, scheme)?, ["embed.weight", "hidden.weight"]);
        assert!(quantize_(&net, scheme)?.is_empty() && net.hidden.weight.grad().is_none());
        assert_eq!(net.head.weight.dtype(), DType::Int8);
        let output = net.run()?;
        assert!((1e-4..if scheme == Int8 { 0.02 } else { 0.15 }).contains(&distance(&output, &plain)));

        let saved = io::from_bytes(&io::to_bytes_blocking(&net.state_dict()?.into())?)?.to_tensors()?;
        assert_fails(other.load_state_dict(&saved), ErrorKind::Shape, "hidden.weight");
        quantize_(&other, scheme)?;
        other.load_state_dict(&saved)?;
        other.to(device)?;
        assert_eq!(values(&other.run()?), values(&output));
        net.cpu_blocking()?;
        assert!(distance(&net.run()?, &output) < 1e-4);
        Ok(())
    })
}

#[test]
fn an_exported_program_is_quantised_by_its_graph() -> Result<()> {
    each(|device, scheme| {
        for name in ["uses.pt2", "uses-core.pt2"] {
            let load = || export::load_with(sample(name), LoadOptions::new().device(device)).map(|file| file.module());
            let (model, twin, ids) = (load()?, load()?, Tensor::from_slice(&[1i64, 6, 0], [3])?.to(device)?);
            let names = quantize_(&model, scheme)?;
            assert_eq!(names, ["gpt2", "right", "embed.weight", "linear.weight"]);
            for name in &names {
                let floats = dequantize(&model.named_parameters()[name])?;
                twin.named_parameters()[name].set_data(&if name.ends_with("weight") {
                    floats
                } else {
                    floats.t()?
                })?;
            }
            let (actual, expected) = (model.forward(&ids)?, twin.forward(&ids)?);
            (actual.sum()? + expected.sum()?)?.backward()?;
            let [ours, theirs] = [model, twin].map(|module| module.named_parameters()["bias"].grad().unwrap());
            assert!(distance(&actual, &expected) < 2e-4 && distance(&ours, &theirs) < 2e-4);
        }
        Ok(())
    })
}

#[test]
fn the_first_layout_keeps_its_meaning() -> Result<()> {
    for device in DEVICES {
        let saved = io::load_with(sample("version-1.safetensors"), LoadOptions::new().device(device))?;
        for name in ["int8", "int4"] {
            let [packed, floats] =
                [name, &format!("{name}.floats")].map(|key| saved.get(key).and_then(Data::as_tensor));
            let (packed, floats) = (packed?, floats?);
            assert_eq!(values(&dequantize(packed)?), values(floats));
            assert!(distance(&floats.linear(packed)?, &floats.linear(floats)?) < 1e-4);
        }
    }
    Ok(())
}
