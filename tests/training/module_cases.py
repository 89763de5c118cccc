"""Each module's state, outputs, gradients and first parameters, for `tests/js/cases/modules.js`."""

import zlib
from collections.abc import Iterator

import torch
from torch import nn
from torch.utils._pytree import tree_leaves

Options = dict[str, object]
Call = tuple[tuple[object, ...], Options]
Case = tuple[str, Call, Call]


def call(*args: object, **kwargs: object) -> Call:
    return args, kwargs


def t(*shape: int) -> torch.Tensor:
    """Thousandths from -2 to 2, which print briefly."""
    return ((torch.rand(shape) * 4 - 2) * 1000).round() / 1000


def unit(*shape: int) -> torch.Tensor:
    """Values from 0.1 to 0.9."""
    return t(*shape) / 5 + 0.5


def signs(*shape: int) -> torch.Tensor:
    return t(*shape).sign()


def causal(size: int) -> torch.Tensor:
    return torch.ones(size, size, dtype=torch.bool).triu(1)


def padded(length: int) -> torch.Tensor:
    return torch.arange(length) >= torch.tensor([[length], [length - 1]])


def _activations() -> Iterator[Case]:
    plain = "Hardsigmoid Hardswish LogSigmoid Mish ReLU ReLU6 SELU Sigmoid SiLU Softsign Tanh Tanhshrink Identity"
    tuned = "CELU ELU Hardshrink LeakyReLU Softplus Softshrink"
    for name in f"{plain} {tuned} GELU GLU Hardtanh PReLU".split():
        yield name, call(), call(t(2, 4) * 4)
    for name in tuned.split():
        yield name, call(0.7), call(t(2, 4))
    for name in ["Softmax", "Softmin", "LogSoftmax", "GLU"]:
        yield name, call(0), call(t(2, 3))
    for name in ["Dropout", "Dropout1d", "Dropout2d", "Dropout3d"]:
        yield name, call(1.0), call(t(*[2] * (2 + int(name[7:8] or 0))))
    yield "GELU", call("tanh"), call(t(6))
    yield "Hardtanh", call(-0.3, max_val=0.6), call(t(6))
    yield "Threshold", call(0.2, 7), call(t(6))
    yield "PReLU", call(3, 0.1), call(t(2, 3, 2))


def _spatial() -> Iterator[Case]:
    for dims in [1, 2, 3]:
        image = t(1, 2, *[5, 4, 3][:dims])
        small = t(1, 2, *[3, 2, 2][:dims])
        yield f"Conv{dims}d", call(2, 2, 2, 2, 1, 1, 2), call(image)
        yield f"Conv{dims}d", call(2, 1, 2, padding="same", padding_mode="reflect", bias=False), call(small)
        yield f"ConvTranspose{dims}d", call(2, 2, 2, 2, 1, 1, 2), call(small)
        yield f"MaxPool{dims}d", call(2, None, 1, 1, True, True), call(small)
        yield f"AvgPool{dims}d", call(2, 2, 1, True, False), call(small)
        yield f"LPPool{dims}d", call(2, 2, 1), call(small)
        yield f"AdaptiveAvgPool{dims}d", call(2), call(small)
        yield f"AdaptiveMaxPool{dims}d", call(2, return_indices=True), call(small)
        yield f"BatchNorm{dims}d", call(2), call(small)
        yield f"InstanceNorm{dims}d", call(2, 0.01, 0.3, True, True), call(small[0])
        yield f"ConstantPad{dims}d", call([1, 0] * dims, 0.5), call(small[0, :1])
        for kind in ["Zero", "Reflection", "Replication", "Circular"]:
            yield f"{kind}Pad{dims}d", call(1 if dims == 1 else [0, 1] * dims), call(small[:, :1])
    yield "Conv1d", call(2, 2, 3, padding=2, dilation=2, padding_mode="circular"), call(t(2, 5))
    yield "ConvTranspose1d", call(1, 2, 3, 3, dilation=2), call(t(1, 1, 3), output_size=[13])
    yield "MaxPool2d", call(2), call(t(1, 4, 4))
    yield "AvgPool2d", call([2, 1], divisor_override=3), call(t(1, 4, 2))
    yield "AdaptiveAvgPool2d", call([None, 1]), call(t(1, 3, 4))
    yield "Upsample", call(scale_factor=2), call(t(1, 1, 2, 2))
    yield "Upsample", call([3, 4], mode="bilinear", align_corners=True), call(t(1, 1, 2, 2))
    yield "PixelShuffle", call(2), call(t(1, 4, 1, 2))
    yield "PixelUnshuffle", call(2), call(t(1, 1, 2, 4))
    yield "Unfold", call(2, padding=1, stride=2), call(t(1, 1, 3, 3))
    yield "Fold", call([3, 3], 2), call(t(1, 4, 4))
    yield "Flatten", call(), call(t(2, 2, 2))
    yield "Unflatten", call(1, [2, -1]), call(t(1, 6))


def _dense() -> Iterator[Case]:
    yield "Linear", call(3, 2), call(t(2, 2, 3))
    yield "Linear", call(3, 2, False), call(input=t(3))
    yield "Bilinear", call(2, 3, 2), call(t(2, 2), t(2, 3))
    yield "Embedding", call(4, 2, -1), call(torch.tensor([[0, 3], [2, 0]]))
    yield "Embedding", call(4, 2, max_norm=1, scale_grad_by_freq=True), call(torch.tensor([0, 3, 0]))
    yield "LayerNorm", call([2, 3], 0.1), call(t(2, 2, 3))
    yield "LayerNorm", call(3, bias=False), call(t(2, 3))
    yield "RMSNorm", call(3), call(t(2, 3))
    yield "GroupNorm", call(2, 4), call(t(2, 4, 2))
    yield "LocalResponseNorm", call(2, 0.5, 0.6, 2), call(t(1, 3, 2))
    yield "BatchNorm1d", call(2, momentum=None), call(t(4, 2))
    yield "BatchNorm1d", call(2, affine=False, track_running_stats=False), call(t(4, 2))
    yield "InstanceNorm1d", call(2), call(t(2, 2, 3))


def _losses() -> Iterator[Case]:
    classes = torch.tensor([2, 0, 1])
    for name in ["L1Loss", "MSELoss", "SmoothL1Loss", "HuberLoss", "PoissonNLLLoss", "CosineSimilarity"]:
        yield name, call(), call(t(2, 3), t(2, 3))
    yield "SmoothL1Loss", call(beta=2, reduction="sum"), call(t(4), t(4))
    yield "HuberLoss", call("none", 0.5), call(t(4), t(4))
    yield "CrossEntropyLoss", call(unit(3), ignore_index=1, label_smoothing=0.1), call(t(3, 3), classes)
    yield "NLLLoss", call(reduction="none"), call(t(3, 3), classes)
    yield "BCELoss", call(unit(3)), call(unit(3), unit(3))
    yield "BCEWithLogitsLoss", call(pos_weight=unit(3)), call(t(3), unit(3))
    yield "KLDivLoss", call(reduction="batchmean", log_target=True), call(t(2, 3), t(2, 3))
    yield "GaussianNLLLoss", call(full=True), call(t(3), t(3), unit(3))
    yield "SoftMarginLoss", call(), call(t(4), signs(4))
    yield "MultiLabelSoftMarginLoss", call(), call(t(2, 3), unit(2, 3).round())
    yield "HingeEmbeddingLoss", call(0.5), call(t(4), signs(4))
    yield "MarginRankingLoss", call(0.5), call(t(4), t(4), signs(4))
    yield "CosineEmbeddingLoss", call(-0.5), call(t(4, 2), t(4, 2), signs(4))
    yield "TripletMarginLoss", call(2, 1, swap=True), call(t(2, 3), t(2, 3), t(2, 3))
    yield "PairwiseDistance", call(3, keepdim=True), call(t(2, 3), t(2, 3))


def _sequences() -> Iterator[Case]:
    yield "RNNCell", call(2, 3, False, "relu"), call(t(2, 2))
    yield "RNNCell", call(2, 3), call(t(2), t(3))
    yield "GRUCell", call(2, 2), call(t(2, 2), t(2, 2))
    yield "LSTMCell", call(2, 2), call(t(2), [t(2), t(2)])
    yield "RNN", call(2, 2, 2, "relu", False, True), call(t(2, 3, 2))
    yield "RNN", call(2, 2, batch_first=True), call(t(3, 2), t(1, 2))
    yield "GRU", call(1, 2, 2, bidirectional=True), call(t(3, 2, 1), t(4, 2, 2))
    yield "LSTM", call(1, 2, 2, bidirectional=True, proj_size=1), call(t(3, 1))
    yield "LSTM", call(2, 2, batch_first=True), call(t(2, 3, 2), hx=[t(1, 2, 2), t(1, 2, 2)])

    x, memory = t(2, 3, 4), t(2, 2, 4)
    yield "MultiheadAttention", call(4, 2, batch_first=True), call(x, x, x, padded(3), attn_mask=causal(3))
    apart = call(4, 2, 0, False, True, True, 2, 3)
    yield "MultiheadAttention", apart, call(t(3, 4), t(2, 2), t(2, 3), average_attn_weights=False)
    yield "MultiheadAttention", call(4, 1), call(x, x, x, need_weights=False)
    yield "TransformerEncoderLayer", call(4, 2, 3, 0), call(x)
    yield "TransformerEncoderLayer", call(4, 2, 3, 0, "gelu", 0.1, True, True, False), call(x, causal(3), padded(3))
    masks = {"tgt_mask": causal(3), "tgt_is_causal": True, "memory_key_padding_mask": padded(2)}
    yield "TransformerDecoderLayer", call(4, 2, 3, 0, batch_first=True), call(x, memory, **masks)
    whole = call(4, 2, 2, 1, 3, 0, batch_first=True, norm_first=True)
    yield "Transformer", whole, call(memory, x, src_key_padding_mask=padded(2), **masks)


def _leaves(value: object) -> list[torch.Tensor]:
    return [leaf for leaf in tree_leaves(value) if isinstance(leaf, torch.Tensor)]


def _answer(name: str, made: Call, called: Call) -> Options:
    """Trains on the input twice, then evaluates it. The gradients are of `sin(output).sum()` in the first pass."""
    module = getattr(nn, name)(*made[0], **made[1])
    with torch.no_grad():
        for parameter in module.parameters():
            parameter.copy_(t(*parameter.shape) / 2)
    state = {key: value.clone() for key, value in module.state_dict().items()}
    first = _leaves(called)[0]
    sources = [*([first.requires_grad_()] if first.is_floating_point() else []), *module.parameters()]
    outputs = _leaves(module(*called[0], **called[1]))
    loss = sum(output.sin().sum() for output in outputs if output.requires_grad)
    case: Options = {"name": name, "made": made, "called": called, "state": state, "outputs": outputs}
    case["grads"] = torch.autograd.grad(loss, sources)
    first.requires_grad_(False)
    if name.startswith(("BatchNorm", "InstanceNorm", "Dropout")):
        module(*called[0], **called[1])
        case["evaluated"] = {"state": module.state_dict(), "outputs": [module.eval()(*called[0], **called[1])]}
    return case


def answers() -> Iterator[Options]:
    for family in [_activations, _spatial, _dense, _losses, _sequences]:
        torch.manual_seed(zlib.crc32(family.__name__.encode()))
        for name, made, called in list(family()):
            yield _answer(name, made, called)


def initial_values() -> Iterator[Options]:
    """The mean, the root mean square and the 95th percentile of magnitude of each parameter, over many new modules."""
    torch.manual_seed(0)
    for name, made in [
        ("Linear", call(20, 300)),
        ("Bilinear", call(5, 2, 300)),
        ("Conv2d", call(4, 300, 3, groups=2)),
        ("ConvTranspose1d", call(2, 300, 3, groups=2)),
        ("Embedding", call(30, 20)),
        ("PReLU", call(3)),
        ("LayerNorm", call(3)),
        ("RMSNorm", call(3)),
        ("GroupNorm", call(1, 3)),
        ("BatchNorm2d", call(3)),
        ("GRUCell", call(2, 100)),
        ("LSTM", call(2, 80, proj_size=4)),
        ("MultiheadAttention", call(300, 2, add_bias_kv=True, kdim=4)),
        ("Transformer", call(300, 2, 1, 1, 400)),
    ]:
        draws = [getattr(nn, name)(*made[0], **made[1]).state_dict() for _ in range(20)]
        moments = {
            key: _moments(torch.stack([draw[key].flatten()[:3000].float() for draw in draws])) for key in draws[0]
        }
        yield {"name": name, "made": made, "moments": moments}


def _moments(draws: torch.Tensor) -> list[float]:
    moments = [draws.mean(), draws.square().mean().sqrt(), draws.abs().quantile(0.95)]
    return [float(f"{moment:.4g}") for moment in moments]
