"""Writes the committed samples: `python tests/export/samples.py`. It needs torch, and nothing else.

Each is in `samples/` with its answers, as `record.py` describes. The programs in `refused/` have none.
"""

from pathlib import Path
from typing import Any

import layers
import torch
import torch.nn.functional as F  # noqa: N812
from record import Case, export, record, save
from torch import Tensor, nn
from torch.export import Dim

HERE = Path(__file__).parent


def classifier() -> Case:
    """In training mode, so that its buffers change."""
    model = nn.Sequential(
        nn.Conv2d(3, 4, 3, bias=False), nn.BatchNorm2d(4), nn.ReLU(inplace=True), nn.MaxPool2d(2), nn.Flatten(),
        nn.Linear(36, 4),
    )  # fmt: skip
    runs: list[Any] = [(torch.randn(batch, 3, 8, 8),) for batch in (2, 3)]
    return Case(model, runs, train=True, dynamic_shapes=({0: Dim("batch", max=16)},), steps=3)


class Language(nn.Module):
    """Has tied weights, a buffer that is not saved, a constant, keywords, and both mode wrappers."""

    def __init__(self) -> None:
        super().__init__()
        self.embed, self.norm, self.head = nn.Embedding(7, 4), nn.LayerNorm(4), nn.Linear(4, 7, bias=False)
        self.head.weight = self.embed.weight
        self.norm.bias.requires_grad_(False)
        self.register_buffer("rates", torch.rand(4), persistent=False)

    def forward(self, input_ids: Tensor, *, mask: Tensor, scale: float) -> dict[str, Any]:
        with torch.no_grad(), torch.autocast("cpu", enabled=False):
            angles = torch.arange(input_ids.shape[1]).float()[:, None] @ self.rates[None] + self.norm.weight
        x = self.norm(self.embed(input_ids) + angles.sin() * torch.tensor([1.0, -1, 2, 3]))[:, None]
        bias = torch.zeros(mask.shape).masked_fill(~mask, torch.finfo(torch.float32).min)[:, None, None]
        x = F.scaled_dot_product_attention(x, x, x, bias, scale=scale).view(-1, 4)
        return {"logits": self.head(x), "more": (x.max(1).indices, None, x.shape[0] // 2)}


def language() -> Case:
    def inputs(*shape: int) -> list[Any]:
        return [(torch.randint(7, shape),), {"mask": torch.rand(shape) < 0.8, "scale": 0.5}]

    sizes = {0: Dim("batch"), 1: Dim("length", max=9)}
    shapes = {"input_ids": sizes, "mask": sizes, "scale": None}
    return Case(Language(), [inputs(2, 3), inputs(1, 5)], dynamic_shapes=shapes)


class Nested(nn.Module):
    """Takes nested inputs, one of which it writes to, a size that must be even, and an integer that varies."""

    def __init__(self) -> None:
        super().__init__()
        self.gain = nn.Parameter(torch.tensor(2.0))

    def forward(self, batch: dict[str, Any], count: int) -> object:
        pairs = batch["signal"].view(-1, 2) * self.gain
        batch["tallies"][0].add_(1)
        return pairs.unbind(1), batch["tallies"][0] * count + batch["tallies"][1]


def nested() -> Case:
    def inputs(length: int, count: int) -> tuple[Any, ...]:
        return ({"signal": torch.randn(length), "tallies": [torch.zeros(2), torch.ones(2)]}, count)

    shapes = ({"signal": {0: 2 * Dim("half", min=3, max=8)}, "tallies": [None, None]}, Dim.DYNAMIC)
    return Case(Nested(), [inputs(6, 3), inputs(10, 5)], dynamic_shapes=shapes)


def strided() -> Case:
    """Its Core ATen graph has views that hold only for PyTorch's own strides."""
    last = layers.With(nn.Conv2d(2, 2, 1), lambda conv, x: conv(x.permute(0, 3, 1, 2)))
    case = layers.each(
        (4, 4, 2),
        layers.With(last, lambda conv, x: (conv(x).permute(0, 2, 3, 1).view(-1, 2), conv(x).unfold(2, 2, 1) * 2)),
        lambda x: layers.written(x[..., 0] * 2),
    )
    return Case(case.model, case.runs[:1])


def lacking() -> Case:
    return layers.each((2, 2), torch.linalg.inv, torch.special.bessel_j0, torch.sin, torch.special.bessel_j0)


def main() -> None:
    for folder in ("samples", "refused"):
        (HERE / folder).mkdir(exist_ok=True)
    for make in (classifier, language, nested, strided):
        torch.manual_seed(0)
        record(make(), HERE / "samples" / make.__name__)
    save(export(lacking()), HERE / "refused/lacking")


if __name__ == "__main__":
    main()
