"""Small models of torch.nn's layers and of plain ops, which between them reach most of ATen's forward ops."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F  # noqa: N812
from record import Case
from torch import Tensor, nn
from torch.nn.utils import parametrizations


class Each(nn.Module):
    """Gives each of its parts the same learnt transform of the input."""

    def __init__(self, *parts: Callable[[Tensor], Any]) -> None:
        super().__init__()
        self.gain = nn.Parameter(torch.tensor(1.1))
        self.layers = nn.ModuleList(part for part in parts if isinstance(part, nn.Module))
        self.parts = parts

    def forward(self, x: Tensor) -> list[Any]:
        return [part(x * self.gain) for part in self.parts]


class With(nn.Module):
    """Calls `layer` in a way of its own."""

    def __init__(self, layer: nn.Module, call: Callable[[Any, Tensor], Any]) -> None:
        super().__init__()
        self.layer, self.call = layer, call

    def forward(self, x: Tensor) -> object:
        return self.call(self.layer, x)


def each(shape: tuple[int, ...], *parts: Callable[[Tensor], Any], train: bool = False) -> Case:
    return Case(Each(*parts), [(torch.randn(batch, *shape),) for batch in (2, 3)], train)


def labels(x: Tensor) -> Tensor:
    return x.abs().argmax(1)


def activations() -> Case:
    in_place = (
        nn.ReLU, nn.ReLU6, nn.ELU, nn.SELU, nn.CELU, nn.SiLU, nn.Mish, nn.Hardswish, nn.Hardsigmoid, nn.Hardtanh,
        nn.LeakyReLU, nn.RReLU, nn.Dropout, nn.Dropout1d, nn.AlphaDropout, nn.FeatureAlphaDropout,
    )  # fmt: skip
    others = (nn.GELU, nn.PReLU, nn.Softplus, nn.Softsign, nn.LogSigmoid, nn.Hardshrink, nn.Softshrink, nn.Tanhshrink)
    return each(
        (3, 4),
        *[layer(inplace=flag) for layer in in_place for flag in (False, True)],
        *[layer() for layer in others],
        nn.GLU(), nn.GELU("tanh"), nn.Threshold(0.1, 2, inplace=True), nn.Softmin(1), nn.LogSoftmax(1), nn.ELU(0.5),
    )  # fmt: skip


def norms(*, train: bool) -> Case:
    return each(
        (4, 3, 5),
        nn.BatchNorm2d(4), nn.BatchNorm2d(4, affine=False, track_running_stats=False), nn.InstanceNorm2d(4),
        nn.InstanceNorm2d(4, affine=True, track_running_stats=True), nn.GroupNorm(2, 4),
        nn.GroupNorm(1, 4, affine=False), nn.LayerNorm([3, 5]), nn.RMSNorm(5), nn.LocalResponseNorm(3), F.normalize,
        parametrizations.weight_norm(nn.Conv2d(4, 2, 2)), parametrizations.weight_norm(nn.Linear(5, 2), dim=1),
        parametrizations.weight_norm(nn.Linear(5, 2), dim=None), parametrizations.spectral_norm(nn.Linear(5, 3)),
        lambda x: torch.native_layer_norm(x, [5], None, None, 1e-5)[0], train=train,
    )  # fmt: skip


def spatial(axes: int) -> Case:
    def layer(name: str, *args: object, **kwargs: object) -> nn.Module:
        return getattr(nn, f"{name}{axes}d")(*args, **kwargs)

    linear = ("linear", "bilinear", "trilinear")[axes - 1]
    return each(
        (4, 6, 5, 4)[: axes + 1],
        layer("Conv", 4, 2, 3, 2, 1, groups=2), layer("Conv", 4, 2, 2, padding="same", dilation=2, bias=False),
        layer("Conv", 4, 2, 3, padding=1, padding_mode="circular"), layer("ConvTranspose", 4, 2, 3, 2, 1, 1, 2),
        layer("MaxPool", 2), layer("MaxPool", 3, 2, 1, ceil_mode=True, return_indices=True), layer("AvgPool", 2),
        layer("AvgPool", 3, 2, 1, count_include_pad=False), layer("AdaptiveAvgPool", 4), layer("AdaptiveAvgPool", 1),
        layer("AdaptiveMaxPool", 3), layer("ReflectionPad", 2), layer("ReplicationPad", 1),
        layer("ConstantPad", 1, 0.5), nn.Upsample(scale_factor=2), nn.Upsample(7, mode="nearest-exact"),
        nn.Upsample(scale_factor=1.5, mode=linear), nn.Upsample(3, mode=linear, align_corners=True),
        nn.Upsample(3, mode="area"), lambda x: F.pad(x, (-1, 2)),
    )  # fmt: skip


def images() -> Case:
    def warp(x: Tensor) -> Tensor:
        grid = F.affine_grid(x[:, 0, :2, :3], list(x.shape), align_corners=False)
        return F.grid_sample(x, grid, padding_mode="border", align_corners=False)

    return each(
        (4, 6, 6),
        nn.PixelShuffle(2), nn.PixelUnshuffle(2), nn.ChannelShuffle(2), nn.Upsample(9, mode="bicubic"),
        nn.LPPool2d(2, 2), nn.Sequential(nn.Unfold(2, stride=2), nn.Fold(6, 2, stride=2)), warp,
        lambda x: F.interpolate(x, 4, mode="bilinear", antialias=True),
        lambda x: F.interpolate(x, 4, mode="bicubic", antialias=True),
        lambda x: F.max_unpool2d(*F.max_pool2d(x, 2, return_indices=True), 2),
        lambda x: x.contiguous(memory_format=torch.channels_last).permute(0, 2, 3, 1).view(-1, 4),
        With(nn.Conv2d(4, 4, 1), lambda conv, x: conv(x.permute(0, 3, 1, 2)[:, :4]).permute(0, 2, 3, 1).flatten(1)),
    )  # fmt: skip


def recurrent() -> Case:
    cells = (nn.LSTMCell, nn.GRUCell, nn.RNNCell)
    return each(
        (3, 4),
        nn.LSTM(4, 3, 2, batch_first=True, bidirectional=True), nn.LSTM(4, 5, batch_first=True, proj_size=2),
        nn.GRU(4, 3, 2, batch_first=True), nn.RNN(4, 3, batch_first=True),
        nn.RNN(4, 3, nonlinearity="relu", bias=False, batch_first=True),
        *[With(cell(4, 3), lambda step, x: step(x[:, 1], step(x[:, 0]))) for cell in cells],
    )  # fmt: skip


def attention() -> Case:
    transformer = nn.Transformer(8, 2, 1, 1, 12, batch_first=True)
    causal = nn.Transformer.generate_square_subsequent_mask(5)
    return each(
        (5, 8),
        With(nn.MultiheadAttention(8, 2, batch_first=True), lambda layer, x: layer(x, x, x)),
        With(nn.MultiheadAttention(8, 2, batch_first=True), lambda layer, x: layer(x, x, x, x[..., 0] > 1.5)),
        With(transformer, lambda layer, x: layer(x, x, tgt_mask=causal, tgt_is_causal=True)),
        lambda x: F.scaled_dot_product_attention(x, x, x, is_causal=True),
        lambda x: torch.ops.aten._scaled_dot_product_flash_attention_for_cpu(x[None], x[None], x[None])[0],
        With(nn.Bilinear(8, 8, 2), lambda layer, x: layer(x, x)),
        With(nn.Embedding(5, 3, padding_idx=1), lambda layer, x: layer(labels(x))),
    )  # fmt: skip


def bags() -> Case:
    modes = ("sum", "mean", "max")
    return each((5, 4), *[With(nn.EmbeddingBag(5, 3, mode=mode), lambda bag, x: bag(labels(x))) for mode in modes])


def losses() -> Case:
    pairs = (F.mse_loss, F.l1_loss, F.smooth_l1_loss, F.huber_loss, F.binary_cross_entropy_with_logits)
    return each(
        (4, 3),
        *[lambda x, loss=loss: loss(x, x.detach().sigmoid(), reduction="sum") for loss in pairs],  # type: ignore[misc]
        lambda x: F.cross_entropy(x, labels(x), label_smoothing=0.1),
        lambda x: F.cross_entropy(x[..., 0], labels(x)[:, 0], reduction="none"),
        lambda x: F.nll_loss(x, labels(x), ignore_index=1),
        lambda x: F.kl_div(x, x.detach().sigmoid(), reduction="batchmean"),
        lambda x: F.binary_cross_entropy(x.sigmoid(), x.detach().cos().abs()),
        lambda x: (F.cosine_similarity(x, x.cos()), F.pairwise_distance(x, x.cos()), torch.cdist(x, x.cos())),
        lambda x: F.pdist(x[0]),
    )


def written(x: Tensor) -> Tensor:
    """Writes to `x` through indices and views."""
    rows = torch.arange(2)
    x[:, 0] = 1
    x[:, 1:3, ::2] *= 2
    x[:, rows, rows] = x[:, 2:, 0] * 3
    x[x > 1] = 0.5
    x.diagonal(0, 1, 2).add_(1)
    x.transpose(1, 2)[:, 3].copy_(x[:, 0].clone())
    return x.clamp_(min=-1).masked_fill_(x < 0, 3).index_fill_(1, rows, 2)


def many(x: Tensor) -> list[object]:
    return [
        x.var(), x.std(1), x.var(1, unbiased=False), *torch.var_mean(x, (1, 2), correction=2, keepdim=True), x.norm(),
        x.norm(1, -1), torch.linalg.norm(x, dim=1), torch.linalg.vector_norm(x, 3), x.logsumexp(1), x.sum(), x.amax(),
        x.amin((0, 1)), x.prod(1), x.max(), *x.min(1), torch.max(x, x.cos()), x.argmin(), *x.sort(stable=True),
        *x.topk(2), x.argsort(1, True), x.cumsum(1), x.cumprod(1), *x.median(1), 1 - x, 2 / (x * x + 1), 2**x, x % 2,
        labels(x) // 2, x.div(2, rounding_mode="trunc"), x.round(), x.expm1(), ~(x > 0) | (x < -1) ^ (x == 0),
        (x > 0).any(), (x > 0).all(1), labels(x) << 1, labels(x) & 1, torch.where(x > 0, x, 0.0),
        torch.where(x > 0, 1, 2), x.clamp(x.cos()), x.nan_to_num(), x.clip(0, 1), x[:, [0, 2]], x[:, :, labels(x)[0]],
        x[None, ..., -1], x.gather(1, labels(x)[:, None]), x.flip(1), x.scatter(1, labels(x)[:, None], 2.0),
        x.scatter_reduce(1, labels(x)[:, None], x.cos(), "amax"), x.index_add(1, labels(x)[0], x),
        x.index_select(2, labels(x)[0]), F.one_hot(labels(x), 4), x.roll(1, 1), x.tril(), x.repeat(1, 2, 1),
        x.repeat_interleave(2, 1), x.unfold(1, 2, 1), x.tile(2), *x.split([1, 3], 1), *x.tensor_split(2, 2),
        *x.unbind(1), x.movedim(0, 2), x[0].T, x.narrow(1, 1, 2), torch.einsum("bij,bkj->bik", x, x), x.baddbmm(x, x),
        x[0, 0].outer(x[0, 1]), torch.tensordot(x, x[0], 1), x.new_zeros(2), torch.full_like(x, 2),
        torch.linspace(0, 1, 3), torch.eye(2), torch.tensor([1.0, 2]), *torch.meshgrid(x[0, 0], x[0, 1], indexing="ij"),
        torch.arange(1, x.shape[0] * 2, 2), x.type_as(labels(x)), x / x.shape[0] ** 0.5, x[: x.shape[0] // 2],
        x * max(x.shape[0], 1), x.half().float(), x.numel() % 5, torch.bucketize(x.detach(), torch.arange(3.0)),
        torch.isin(labels(x), labels(x)[0]), x.diff(), x.to(x), torch.special.expit(x), torch.special.erf(x),
        x.masked_scatter(x > 0, x.cos()), torch.empty_like(x).fill_(2),
    ]  # fmt: skip


def ops() -> Case:
    return each(
        (4, 4), written, many,
        lambda x: (x[0].fill_diagonal_(1), x.detach().clone().resize_(2, 3), x.mH, x.unfold(2, 2, 2).sin()),
    )  # fmt: skip


def control() -> Case:
    def frozen(x: Tensor) -> Tensor:
        with torch.no_grad():
            scale = x.abs().max()
        return x * scale

    def lowered(x: Tensor) -> Tensor:
        with torch.autocast("cpu", torch.bfloat16):
            return x.detach().round() @ x.detach().round()

    return each((4, 4), frozen, lowered, lambda x: torch.cond(x.sum() > 0, torch.sin, torch.cos, (x,)))


def data_dependent() -> Case:
    return each(
        (4, 4),
        lambda x: x[x > 0],
        lambda x: (x > 0).nonzero(),
        lambda x: x * labels(x).max().item(),
        lambda x: labels(x).unique(return_counts=True),
        lambda x: labels(x).unique_consecutive(return_counts=True),
    )


LAYERS: dict[str, Callable[[], Case]] = {
    **{
        make.__name__: make
        for make in (activations, images, recurrent, attention, bags, losses, ops, control, data_dependent)
    },
    "norms": lambda: norms(train=False),
    "norms_training": lambda: norms(train=True),
    **{f"spatial{axes}d": lambda axes=axes: spatial(axes) for axes in (1, 2, 3)},  # type: ignore[misc]
}
