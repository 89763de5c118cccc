"""Exports a model, and records what PyTorch computes with it.

NAME.pt2 is the program. NAME.pt holds `runs`, each with `args`, `kwargs` and `outputs`; `grads`, those of the sum of
`sin(output).mean()` over the first run's outputs; `buffers`, as they are after all runs; and `losses`, that same sum
before each of some AdamW steps that follow.
"""

import copy
import dataclasses
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch.utils import _pytree as pytree

# A tuple holds positional inputs and a dict keyword inputs. A list holds one of each.
Inputs = tuple[Any, ...] | dict[str, Any] | list[Any]

LEARNING_RATE = 1e-4


@dataclasses.dataclass
class Case:
    model: torch.nn.Module
    # The first is the example. Sizes in which another differs from it are dynamic.
    runs: list[Inputs]
    train: bool = False
    dynamic_shapes: Any = None
    gradients: bool = True
    steps: int = 0


def split(inputs: Inputs) -> tuple[tuple[Any, ...], dict[str, Any]]:
    if isinstance(inputs, list):
        return inputs[0], inputs[1]
    return ((), inputs) if isinstance(inputs, dict) else (inputs, {})


def plain(value: object) -> object:
    """A copy in lists and dicts, as cresset gives it."""
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return value.detach().clone() if isinstance(value, torch.Tensor) else value


def varying_sizes(case: Case) -> torch.export.ShapesCollection:
    sizes = torch.export.ShapesCollection()
    for example, *others in zip(*(pytree.tree_leaves(split(run)) for run in case.runs), strict=True):
        if isinstance(example, torch.Tensor):
            varying = {dim for other in others for dim, size in enumerate(other.shape) if size != example.shape[dim]}
            sizes[example] = dict.fromkeys(varying, torch.export.Dim.DYNAMIC)
    return sizes


def export(case: Case) -> torch.export.ExportedProgram:
    dynamic_shapes = case.dynamic_shapes or (varying_sizes(case) if len(case.runs) > 1 else None)
    return torch.export.export(case.model.train(case.train), *split(case.runs[0]), dynamic_shapes=dynamic_shapes)


def save(program: torch.export.ExportedProgram, path: Path) -> None:
    """Leaves out the stack traces, which hold local paths."""
    for module in program.graph_module.modules():
        for node in module.graph.nodes:
            for key in ("stack_trace", "from_node", "nn_module_stack", "source_fn_stack", "torch_fn"):
                node.meta.pop(key, None)
    program.example_inputs = None
    torch.export.save(program, path.with_name(f"{path.name}.pt2"))


def objective(outputs: object) -> torch.Tensor:
    tracked = [leaf for leaf in pytree.tree_leaves(outputs) if getattr(leaf, "requires_grad", False)]
    return torch.stack([leaf.float().sin().mean() for leaf in tracked]).sum()


def answers(model: torch.nn.Module, case: Case) -> dict[str, Any]:
    runs: list[dict[str, Any]] = []
    for inputs in case.runs:
        args, kwargs = copy.deepcopy(split(inputs))
        given = {"args": plain(args), "kwargs": plain(kwargs)}
        outputs = model(*args, **kwargs)
        if case.gradients and not runs:
            objective(outputs).backward()
        runs.append({**given, "outputs": plain(outputs)})
    grads = plain({name: weight.grad for name, weight in model.named_parameters() if weight.grad is not None})
    state = model.state_dict()
    buffers = plain({name: buffer for name, buffer in model.named_buffers() if name in state})
    return {"runs": runs, "grads": grads, "buffers": buffers, "losses": torch.tensor(losses(model, case))}


def losses(model: torch.nn.Module, case: Case) -> list[float]:
    args, kwargs = split(case.runs[0])
    optimizer, found = torch.optim.AdamW(model.parameters(), LEARNING_RATE), []
    for _ in range(case.steps):
        optimizer.zero_grad()
        loss = objective(model(*args, **kwargs))
        loss.backward()
        optimizer.step()
        found.append(loss.item())
    return found


def record(case: Case, path: Path, *, core: bool = True) -> None:
    """Writes the files of `path` as exported by default, and those of `path-core` in the Core ATen ops."""
    program = export(case)
    save(program, path)
    eager = answers(copy.deepcopy(case.model), case)
    torch.save(eager, path.with_name(f"{path.name}.pt"))
    if core:
        path = path.with_name(f"{path.name}-core")
        save(program.run_decompositions(), path)
        # Decomposing drops what stops a gradient.
        stops = any(re.search("detach|set_grad_enabled", str(node.target)) for node in program.graph.nodes)
        torch.save(
            {**eager, "grads": {}, "losses": torch.empty(0)} if stops else eager, path.with_name(f"{path.name}.pt")
        )
