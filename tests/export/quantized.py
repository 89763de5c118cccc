"""Writes the samples in `quantized/`: `python tests/export/quantized.py`. It needs torch and safetensors.

`version-1.safetensors` stands for what users have saved, and must keep its meaning. It is decoded here from
`docs/quantization.md` alone.
"""

from pathlib import Path

import torch
from record import save
from safetensors.torch import save_file
from torch import Tensor, nn

FOLDER = Path(__file__).parent / "quantized"
LEVELS = torch.tensor([-127, -101, -80, -63, -48, -34, -22, -11, 0, 11, 22, 34, 48, 63, 82, 107])


def random_weight(bits: int, rows: int, columns: int) -> tuple[Tensor, Tensor]:
    """Packed bytes, and the floats that they stand for."""
    blocks = -(-columns // 32)
    scales = (torch.randn(rows, blocks, 2) / 100).bfloat16()
    codes = torch.randint(256, (rows, blocks, 4 * bits), dtype=torch.uint8)
    levels = codes.view(torch.int8) if bits == 8 else LEVELS[torch.cat([codes & 15, codes >> 4], 2).long()]
    floats = (levels * scales.float()[..., torch.arange(32) // 2 % 2]).flatten(1)[:, :columns]
    spare = torch.zeros(rows, (32 * blocks - columns) * bits // 8, dtype=torch.uint8)
    packed = torch.cat([torch.cat([scales.view(torch.uint8), codes], 2).flatten(1), spare], 1)[:, None]
    return packed.view(torch.int8 if bits == 8 else torch.uint8), floats.contiguous()


class Uses(nn.Module):
    """Multiplies by weights in each way that can be quantised, and in two that cannot."""

    def __init__(self) -> None:
        super().__init__()
        self.gpt2, self.right = nn.Parameter(torch.randn(6, 4)), nn.Parameter(torch.randn(6, 6))
        self.bias, self.both_ways = nn.Parameter(torch.randn(4)), nn.Parameter(torch.randn(6, 6))
        self.embed, self.linear, self.summed = nn.Embedding(7, 6), nn.Linear(4, 6), nn.Linear(6, 6)
        self.head = nn.Linear(6, 7, bias=False)
        self.head.weight = self.embed.weight

    def forward(self, ids: Tensor) -> Tensor:
        x = self.linear(torch.addmm(self.bias, self.embed(ids), self.gpt2)) @ self.right
        x = self.summed(x @ self.both_ways @ self.both_ways.T) + self.summed.weight.sum(0)
        return self.head(x / 100)


def main() -> None:
    torch.manual_seed(0)
    FOLDER.mkdir(exist_ok=True)
    tensors = {}
    for bits, columns in (8, 37), (4, 38):
        tensors[f"int{bits}"], tensors[f"int{bits}.floats"] = random_weight(bits, 3, columns)
    save_file(tensors, FOLDER / "version-1.safetensors")
    program = torch.export.export(Uses(), (torch.tensor([1, 6, 0]),))
    save(program.run_decompositions(), FOLDER / "uses-core")
    save(program, FOLDER / "uses")


if __name__ == "__main__":
    main()
