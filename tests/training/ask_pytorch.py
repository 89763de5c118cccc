"""Asks PyTorch what its modules, optimisers and schedules give, and writes that to `answers/`.

usage: python tests/training/ask_pytorch.py
"""

import json
import warnings
from collections.abc import Iterator
from pathlib import Path

import module_cases
import optimizer_cases
import torch

ANSWERS = Path(__file__).parent / "answers"


def encode(tensor: torch.Tensor) -> object:
    values = tensor.detach().flatten().tolist()
    if tensor.is_floating_point():
        values = [float(f"{value:.7g}") for value in values]
    return {"dtype": str(tensor.dtype).removeprefix("torch."), "shape": list(tensor.shape), "values": values}


def write(name: str, cases: Iterator[object]) -> None:
    lines = [json.dumps(case, separators=(",", ":"), allow_nan=False, default=encode) for case in cases]
    (ANSWERS / f"{name}.json").write_text("[\n" + ",\n".join(lines) + "\n]\n", newline="\n")
    print(f"{name}: {len(lines)} cases")


if __name__ == "__main__":
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    write("modules", module_cases.answers())
    write("initial", module_cases.initial_values())
    write("optimizers", optimizer_cases.runs())
    write("schedules", optimizer_cases.schedules())
    torch.save(optimizer_cases.checkpoint(), ANSWERS / "pytorch-checkpoint.pt")
