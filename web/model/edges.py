"""Writes edges.pt2, the model that the page opens with: `python web/model/edges.py`. It needs torch."""

from pathlib import Path

import torch
from torch import Tensor, nn


class Edges(nn.Module):
    """Finds edges with Sobel's filters, and colours each by its direction."""

    def __init__(self) -> None:
        super().__init__()
        across = torch.outer(torch.tensor([1.0, 2, 1]), torch.tensor([-1.0, 0, 1]))
        self.sobel = nn.Conv2d(3, 2, 3, padding=1, padding_mode="replicate", bias=False)
        self.sobel.weight = nn.Parameter(torch.stack([across, across.T])[:, None].repeat(1, 3, 1, 1) / 3)
        self.register_buffer("hues", torch.arange(3).view(3, 1, 1) * 2 * torch.pi / 3)

    def forward(self, picture: Tensor) -> dict[str, Tensor]:
        dx, dy = self.sobel(picture).chunk(2, dim=1)
        strength = (4 * torch.hypot(dx, dy)).tanh()
        return {"edges": strength * (0.6 + 0.4 * (2 * torch.atan2(dy, dx) + self.hues).cos())}


sizes = {2: torch.export.Dim("height", min=4, max=4096), 3: torch.export.Dim("width", min=4, max=4096)}
program = torch.export.export(Edges().eval(), (torch.zeros(1, 3, 320, 512),), dynamic_shapes=(sizes,))
# The example and the stack traces would only add bytes, and the paths of whoever exports it.
program.example_inputs = None
for node in program.graph.nodes:
    node.meta.pop("stack_trace", None)
torch.export.save(program, Path(__file__).with_suffix(".pt2"))
