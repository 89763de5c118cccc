//! Each module has PyTorch's state and gives its answers, and `Module` handles that state.

use cresset::{
    DType, Device, ErrorKind, Result, Tensor,
    io::{Data, Dict},
    nn::*,
    options::{ConvPadding, PadMode},
};

use crate::{ANSWERS, DEVICES, assert_fails, values};

fn tensors(list: &Data) -> Result<Vec<Tensor>> {
    list.as_list()?.iter().map(|item| item.as_tensor().cloned()).collect()
}

#[track_caller]
fn assert_close(what: &str, actual: &Tensor, expected: &Tensor) {
    assert_eq!((actual.shape(), actual.dtype()), (expected.shape(), expected.dtype()), "{what}");
    let is_close =
        values(actual).into_iter().zip(values(expected)).all(|(a, e)| (a - e).abs() <= 1e-4 * (1.0 + e.abs()));
    assert!(is_close, "{what}: {:?} is not {expected}", values(actual));
}

/// Two calls in training and one in evaluation, then the state and the gradients, on each device.
fn check<M: Module>(name: &str, make: impl Fn() -> Result<M>, run: impl Fn(&M, &[Tensor]) -> Result<Vec<Tensor>>) {
    let on = |device: Device| {
        let (case, module) = (ANSWERS.get("modules")?.get(name)?, make()?);
        let before = case.get("before")?.to_tensors()?;
        assert!(
            module.state_dict()?.keys().eq(before.keys()),
            "{name}: {:?}",
            module.state_dict()?.keys().collect::<Vec<_>>()
        );
        module.load_state_dict(&before)?;
        module.to(device)?;
        for (at, call) in case.get("calls")?.as_list()?.iter().enumerate() {
            if at == 2 {
                module.eval();
            }
            let inputs =
                tensors(call.get("inputs")?)?.iter().map(|input| input.to(device)).collect::<Result<Vec<_>>>()?;
            let (outputs, expected) = (run(&module, &inputs)?, tensors(call.get("outputs")?)?);
            assert_eq!(outputs.len(), expected.len(), "{name}");
            outputs.iter().zip(&expected).for_each(|(output, expected)| assert_close(name, output, expected));
            if at == 0 {
                outputs[0].sin()?.sum()?.backward()?;
            }
        }
        for (key, buffer) in module.named_buffers().iter() {
            assert_close(&format!("{name}.{key}"), buffer, case.get("buffers")?.get(key)?.as_tensor()?);
        }
        for (key, parameter) in module.named_parameters().iter() {
            assert_close(
                &format!("{name}.{key}"),
                &parameter.grad().unwrap(),
                case.get("gradients")?.get(key)?.as_tensor()?,
            );
        }
        Result::<()>::Ok(())
    };
    DEVICES.into_iter().try_for_each(on).unwrap_or_else(|error| panic!("{name}: {error}"));
}

fn check_forward<M: Forward>(name: &str, make: impl Fn() -> Result<M>) {
    check(name, make, |module, x| Ok(vec![module.forward(&x[0])?]));
}

#[test]
fn linear_layers() {
    check_forward("linear", || Linear::new(3, 2));
    check_forward("prelu", || PRelu::new(3));
    check_forward("embedding", || Embedding::new_with(5, 2, EmbeddingOptions::new().padding_idx(1)));
    check("bilinear", || Bilinear::new(3, 2, 4), |module, x| Ok(vec![module.forward(&x[0], &x[1])?]));
    check_forward("sequential", || {
        Ok(Sequential::new().then(Linear::new(3, 4)?).then_fn(Tensor::tanh).then(Linear::new(4, 2)?))
    });
}

#[test]
fn convolutions() {
    let options = ConvOptions::new;
    check_forward("conv1d", || Conv1d::new_with(2, 3, 4, options().padding(ConvPadding::Same)));
    check_forward("conv2d", || {
        Conv2d::new_with(2, 4, [2, 3], options().padding([1, 2]).padding_mode(PadMode::Reflect).groups(2))
    });
    check_forward("conv3d", || {
        Conv3d::new_with(1, 2, 2, options().stride(2).padding(1).dilation([1, 1, 2]).bias(false))
    });
    let options = ConvTransposeOptions::new;
    check_forward("conv_transpose1d", || ConvTranspose1d::new(2, 3, 2));
    check_forward("conv_transpose2d", || {
        ConvTranspose2d::new_with(2, 4, 3, options().stride(2).padding(1).output_padding([0, 1]).groups(2))
    });
    check_forward("conv_transpose3d", || ConvTranspose3d::new_with(1, 1, 2, options().dilation(2)));
}

#[test]
fn normalisations() {
    check_forward("batch_norm1d", || BatchNorm1d::new_with(3, BatchNormOptions::new().momentum(None)));
    check_forward("batch_norm2d", || BatchNorm2d::new(3));
    check_forward("batch_norm3d", || BatchNorm3d::new_with(2, BatchNormOptions::new().track_running_stats(false)));
    check_forward("instance_norm1d", || {
        InstanceNorm1d::new_with(3, InstanceNormOptions::new().affine(true).track_running_stats(true))
    });
    check_forward("group_norm", || GroupNorm::new(2, 4));
    check_forward("layer_norm", || LayerNorm::new_with([2, 3], LayerNormOptions::new().bias(false)));
    check_forward("rms_norm", || RmsNorm::new(3));
}

#[test]
fn recurrent_networks() {
    let (deep, relu) = (|| RnnOptions::new().num_layers(2).bidirectional(true), Nonlinearity::Relu);
    check(
        "rnn",
        || Rnn::new_with(2, 3, deep().nonlinearity(relu)),
        |m, x| m.forward(&x[0], None).map(|(y, h)| vec![y, h]),
    );
    let options = || RnnOptions::new().batch_first(true).bias(false);
    check("gru", || Gru::new_with(2, 3, options()), |m, x| m.forward(&x[0], Some(&x[1])).map(|(y, h)| vec![y, h]));
    let options = || deep().proj_size(2).batch_first(true);
    check("lstm", || Lstm::new_with(2, 3, options()), |m, x| m.forward(&x[0], None).map(|(y, (h, c))| vec![y, h, c]));
    check("rnn_cell", || RnnCell::new(2, 3), |m, x| Ok(vec![m.forward(&x[0], None)?]));
    check("gru_cell", || GruCell::new(2, 3), |m, x| Ok(vec![m.forward(&x[0], Some(&x[1]))?]));
    check("lstm_cell", || LstmCell::new(2, 3), |m, x| m.forward(&x[0], Some((&x[1], &x[2]))).map(|(h, c)| vec![h, c]));
}

#[test]
fn attention() {
    let options = || MultiheadAttentionOptions::new().kdim(3).add_bias_kv(true).batch_first(true);
    let attend =
        |m: &MultiheadAttention, x: &[Tensor]| m.forward(&x[0], &x[1], &x[2]).map(|(y, w)| vec![y, w.unwrap()]);
    check("attention", || MultiheadAttention::new_with(4, 2, options()), attend);

    let options = || TransformerOptions::new().dim_feedforward(5).dropout(0.0);
    let early = || options().norm_first(true).activation(Tensor::gelu).batch_first(true);
    check_forward("encoder_layer", || TransformerEncoderLayer::new_with(4, 2, early()));
    let translate = |m: &Transformer, x: &[Tensor]| {
        let (padding, ahead) = (Masks::new().key_padding_mask(x[2].clone()), Masks::new().attn_mask(x[3].clone()));
        Ok(vec![m.forward(&x[0], &x[1], [&padding, &ahead, &padding])?])
    };
    check("transformer", || Transformer::new(4, 2, 2, 1, options()), translate);
}

#[test]
fn first_values_have_pytorchs_spread() -> Result<()> {
    let largest = |tensor: &Tensor| tensor.abs()?.max()?.item_blocking::<f64>();
    let (linear, conv) = (Linear::new(400, 100)?, Conv2d::new(16, 100, 5)?);
    for weight in [&linear.weight, &conv.weight] {
        assert!((0.049..=0.050_000_1).contains(&largest(weight)?));
    }
    let attention = MultiheadAttention::new(150, 2)?;
    assert!((0.099..=0.100_000_1).contains(&largest(attention.in_proj_weight.as_ref().unwrap())?));
    assert_eq!(largest(attention.out_proj.bias.as_ref().unwrap())?, 0.0);
    Ok(())
}

struct Tied {
    first: Linear,
    again: Parameter,
    mask: Buffer,
    dropout: Dropout,
}

cresset::module!(Tied { first, again, mask, dropout });

fn tied() -> Result<Tied> {
    let (first, mask) = (Linear::new(2, 2)?, Buffer::non_persistent(Tensor::ones(2)?));
    Ok(Tied { again: first.weight.clone(), first, mask, dropout: Dropout::new(1.0)? })
}

#[test]
fn a_tied_weight_is_one_parameter_with_two_keys() -> Result<()> {
    let model = tied()?;
    assert!(model.named_parameters().keys().eq(["first.weight", "first.bias"]));
    assert!(model.state_dict()?.keys().eq(["first.weight", "first.bias", "again"]));
    assert!(model.named_buffers().keys().eq(["mask"]));
    Ok(())
}

#[test]
fn a_state_that_does_not_fit_changes_nothing() -> Result<()> {
    let model = tied()?;
    let (before, zeros) = (values(&model.again), |shape: &[usize]| Tensor::zeros(shape).unwrap());
    let mut state =
        Dict::from_iter([("first.weight", zeros(&[2, 2])), ("first.bias", zeros(&[3])), ("extra", zeros(&[]))]);
    assert_fails(model.load_state_dict(&state), ErrorKind::Value, r#"["again"], and the unexpected ones ["extra"]"#);
    assert_fails(model.load_partial_state_dict(&state), ErrorKind::Shape, "first.bias is [3], not [2]");
    assert_eq!(values(&model.again), before);

    state.remove("first.bias");
    assert_eq!(model.load_partial_state_dict(&state)?.missing, ["first.bias", "again"]);
    assert_eq!(values(&model.again), [0.0; 4]);
    Ok(())
}

#[test]
fn a_state_may_lack_the_count_of_batches() -> Result<()> {
    let model = Sequential::new().then(BatchNorm1d::new(2)?);
    model.forward(&Tensor::ones([3, 2])?)?;
    let mut state = model.state_dict()?;
    let count = state.remove("0.num_batches_tracked").unwrap();
    model.load_state_dict(&state)?;
    assert_eq!(values(&count), [1.0]);

    state.remove("0.running_var");
    assert_eq!(model.load_partial_state_dict(&state)?.missing, ["0.running_var"]);
    Ok(())
}

#[test]
fn a_module_moves_in_place_with_its_gradients() -> Result<()> {
    for device in DEVICES {
        let model = tied()?;
        let weight = model.parameters().remove(0);
        weight.sum()?.backward()?;
        model.to(device)?;
        model.to_dtype(DType::Float16)?;
        let places =
            || [&weight, &weight.grad().unwrap(), &*model.mask].map(|tensor| (tensor.device(), tensor.dtype()));
        assert_eq!(places(), [(device, DType::Float16); 3]);
        model.cpu_blocking()?;
        assert_eq!(places(), [(Device::Cpu, DType::Float16); 3]);
    }
    Ok(())
}

#[test]
fn dropout_drops_only_in_training() -> Result<()> {
    let model = tied()?;
    assert_eq!(values(&model.dropout.forward(&model.mask)?), [0.0; 2]);
    model.eval();
    assert_eq!(values(&model.dropout.forward(&model.mask)?), [1.0; 2]);
    Ok(())
}

#[test]
fn bad_settings_are_errors() {
    assert_fails(Conv2d::new(1, 1, [3, 3, 3]), ErrorKind::Value, "[3, 3, 3]");
    assert_fails(Conv2d::new_with(3, 4, 1, ConvOptions::new().groups(2)), ErrorKind::Value, "2 equal groups");
    assert_fails(MultiheadAttention::new(4, 0), ErrorKind::Value, "0 heads");
    assert_fails(Gru::new_with(2, 3, RnnOptions::new().proj_size(2)), ErrorKind::Value, "only an Lstm");
    assert_fails(BatchNorm2d::new(3).and_then(|norm| norm.forward(&Tensor::ones([2, 3])?)), ErrorKind::Shape, "[2, 3]");
}
