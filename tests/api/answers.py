"""Writes answers.pt: what PyTorch gives for the cases of modules.rs and printing.rs."""

import io
import zipfile
from pathlib import Path

import torch
from torch import Tensor, nn

torch.manual_seed(0)


def flat(result: object) -> list[Tensor]:
    if isinstance(result, tuple):
        return [tensor for part in result for tensor in flat(part)]
    assert isinstance(result, Tensor)
    return [result]


def call(module: nn.Module, inputs: list[Tensor]) -> object:
    if isinstance(module, nn.LSTMCell):
        return module(inputs[0], (inputs[1], inputs[2]))
    if isinstance(module, nn.Transformer):
        src, tgt, padding, ahead = inputs
        return module(src, tgt, tgt_mask=ahead, src_key_padding_mask=padding, memory_key_padding_mask=padding)
    return module(*inputs)


def case(module: nn.Module, *inputs: list[int] | Tensor) -> dict[str, object]:
    """Calls `module` twice in training and once in evaluation. A shape stands for new random values each time."""
    with torch.no_grad():
        for parameter in module.parameters():
            parameter.uniform_(-1, 1)
    before = {key: value.clone() for key, value in module.state_dict().items()}
    calls = []
    for at in range(3):
        given = [torch.randn(shape) if isinstance(shape, list) else shape for shape in inputs]
        outputs = flat(call(module.train(at < 2), given))
        if at == 0:
            outputs[0].sin().sum().backward()
        calls.append({"inputs": given, "outputs": [output.detach() for output in outputs]})
    gradients = {key: parameter.grad for key, parameter in module.named_parameters()}
    return {"before": before, "calls": calls, "buffers": dict(module.named_buffers()), "gradients": gradients}


padding = torch.tensor([[False, False, True], [False, False, False]])
ahead = torch.tensor([[False, True], [False, False]])
modules = {
    "linear": case(nn.Linear(3, 2), [2, 3]),
    "prelu": case(nn.PReLU(3), [2, 3]),
    "embedding": case(nn.Embedding(5, 2, padding_idx=1), torch.tensor([[1, 4], [4, 0]])),
    "bilinear": case(nn.Bilinear(3, 2, 4), [2, 3], [2, 2]),
    "sequential": case(nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 2)), [2, 3]),
    "conv1d": case(nn.Conv1d(2, 3, 4, padding="same"), [2, 5]),
    "conv2d": case(nn.Conv2d(2, 4, (2, 3), padding=(1, 2), padding_mode="reflect", groups=2), [1, 2, 2, 3]),
    "conv3d": case(nn.Conv3d(1, 2, 2, stride=2, padding=1, dilation=(1, 1, 2), bias=False), [1, 1, 2, 2, 3]),
    "conv_transpose1d": case(nn.ConvTranspose1d(2, 3, 2), [1, 2, 3]),
    "conv_transpose2d": case(nn.ConvTranspose2d(2, 4, 3, 2, 1, (0, 1), groups=2), [1, 2, 2, 2]),
    "conv_transpose3d": case(nn.ConvTranspose3d(1, 1, 2, dilation=2), [1, 1, 1, 2]),
    "batch_norm1d": case(nn.BatchNorm1d(3, momentum=None), [4, 3]),
    "batch_norm2d": case(nn.BatchNorm2d(3), [2, 3, 2, 2]),
    "batch_norm3d": case(nn.BatchNorm3d(2, track_running_stats=False), [2, 2, 1, 2, 2]),
    "instance_norm1d": case(nn.InstanceNorm1d(3, affine=True, track_running_stats=True), [3, 4]),
    "group_norm": case(nn.GroupNorm(2, 4), [2, 4, 2]),
    "layer_norm": case(nn.LayerNorm([2, 3], bias=False), [2, 2, 3]),
    "rms_norm": case(nn.RMSNorm(3), [2, 3]),
    "rnn": case(nn.RNN(2, 3, 2, "relu", bidirectional=True), [3, 2, 2]),
    "gru": case(nn.GRU(2, 3, bias=False, batch_first=True), [3, 2], [1, 3]),
    "lstm": case(nn.LSTM(2, 3, 2, bidirectional=True, proj_size=2, batch_first=True), [2, 3, 2]),
    "rnn_cell": case(nn.RNNCell(2, 3), [2]),
    "gru_cell": case(nn.GRUCell(2, 3), [2, 2], [2, 3]),
    "lstm_cell": case(nn.LSTMCell(2, 3), [2], [3], [3]),
    "attention": case(
        nn.MultiheadAttention(4, 2, kdim=3, add_bias_kv=True, batch_first=True), [2, 2, 4], [2, 3, 3], [2, 3, 4]
    ),
    "encoder_layer": case(nn.TransformerEncoderLayer(4, 2, 5, 0, "gelu", batch_first=True, norm_first=True), [2, 3, 4]),
    "transformer": case(nn.Transformer(4, 2, 2, 1, 5, 0), [3, 2, 4], [2, 2, 4], padding, ahead),
}

printed = [
    torch.tensor(1.5),
    torch.tensor([1.0, -20.0, 300.0]),
    torch.tensor([1e-5, 1.0]),
    torch.tensor([1e9, 2e9]),
    torch.tensor([float("nan"), float("-inf"), 0.25]),
    torch.tensor([[True, False]]),
    torch.zeros(2),
    torch.zeros(0),
    torch.zeros(2, 0, dtype=torch.int64),
    torch.randn(2, 2, 3),
    torch.randn(3, 2).t(),
    torch.randn(7, dtype=torch.float64),
    torch.randn(9).half(),
    torch.arange(-15, 15),
    torch.arange(1001, dtype=torch.int16),
    torch.arange(8, dtype=torch.uint8).expand(20, 7, 8),
]

saved = io.BytesIO()
torch.save({"modules": modules, "printing": [(tensor, str(tensor)) for tensor in printed]}, saved)
# Its hundreds of tiny records are mostly padding, which deflating takes away.
with zipfile.ZipFile(saved) as plain, zipfile.ZipFile(Path(__file__).with_suffix(".pt"), "w") as packed:
    for name in plain.namelist():
        packed.writestr(zipfile.ZipInfo(name), plain.read(name), zipfile.ZIP_DEFLATED)
