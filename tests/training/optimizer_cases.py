"""Short runs of training on one small problem, which `src/optim/tests` and `tests/js/cases/optim.js` repeat."""

import copy
import math
from collections.abc import Iterator

import torch
from torch.optim import lr_scheduler

Options = dict[str, object]

STEPS = 8
OPTIMIZERS: list[tuple[str, Options]] = [
    ("SGD", {}),
    ("SGD", {"weight_decay": 0.2, "maximize": True}),
    ("SGD", {"momentum": 0.9, "weight_decay": 0.1}),
    ("SGD", {"momentum": 0.7, "nesterov": True, "maximize": True}),
    ("SGD", {"momentum": 0.8, "dampening": 0.4}),
    ("Adam", {}),
    ("Adam", {"betas": [0.5, 0.6], "amsgrad": True, "eps": 0.1}),
    ("Adam", {"betas": [0.0, 0.999], "weight_decay": 0.3, "maximize": True}),
    ("Adam", {"weight_decay": 0.3, "decoupled_weight_decay": True}),
    ("AdamW", {}),
    ("AdamW", {"betas": [0.6, 0.5], "weight_decay": 0.5, "amsgrad": True, "maximize": True}),
    ("RMSprop", {}),
    ("RMSprop", {"alpha": 0.8, "centered": True, "weight_decay": 0.1}),
    ("RMSprop", {"alpha": 0.5, "momentum": 0.6, "eps": 0.1, "maximize": True}),
    ("Adagrad", {}),
    ("Adagrad", {"lr_decay": 0.3, "weight_decay": 0.2, "initial_accumulator_value": 0.7, "maximize": True}),
]
CLIPS: list[Options] = [
    {"max_norm": 0.5, "norm_type": 2},
    {"max_norm": 100, "norm_type": 2},
    {"max_norm": 0.8, "norm_type": 1},
    {"max_norm": 0.4, "norm_type": 3.5},
    {"max_norm": 0.2, "norm_type": "inf"},
    {"clip_value": 0.1},
]
SCHEDULES: list[tuple[str, Options]] = [
    ("StepLR", {"step_size": 3}),
    ("StepLR", {"step_size": 1, "gamma": 0.7}),
    ("MultiStepLR", {"milestones": [0, 7, 3, 3], "gamma": 0.5}),
    ("ExponentialLR", {"gamma": 0.9}),
    ("LinearLR", {}),
    ("LinearLR", {"start_factor": 1.0, "end_factor": 0.0, "total_iters": 9}),
    ("CosineAnnealingLR", {"T_max": 3, "eta_min": 0.01}),
    ("CosineAnnealingLR", {"T_max": 1}),
    ("OneCycleLR", {"max_lr": 0.5, "total_steps": 12}),
    ("OneCycleLR", {"max_lr": [0.5, 0.2], "total_steps": 20, "three_phase": True, "pct_start": 0.2}),
    ("OneCycleLR", {"max_lr": 1, "total_steps": 12, "anneal_strategy": "linear", "base_momentum": [0.5, 0.6]}),
    ("OneCycleLR", {"max_lr": 1, "total_steps": 13, "cycle_momentum": False, "div_factor": 4, "final_div_factor": 2}),
]


class Problem:
    """Two parameters, in groups with different learning rates."""

    def __init__(self, name: str, options: Options) -> None:
        self.weight = torch.tensor([[0.5, -1.0, 1.5], [-0.25, 0.75, 2.0]], requires_grad=True)
        self.gain = torch.tensor([1.0, 0.5, -0.75], requires_grad=True)
        groups = [{"params": [self.weight]}, {"params": [self.gain], "lr": 0.02}]
        self.optimizer = getattr(torch.optim, name)(groups, lr=0.05, **options)

    def loss(self) -> torch.Tensor:
        return ((self.weight * self.gain).tanh() - 0.5).square().sum()

    def values(self) -> list[float]:
        return self.weight.flatten().tolist() + self.gain.tolist()


def _run(name: str, options: Options, clip: Options | None = None, overflows: list[int] | None = None) -> Options:
    """With `overflows`, a loss scaler is used, and the loss is infinite at those steps."""
    problem = Problem(name, options)
    scaler = torch.amp.GradScaler("cpu", growth_interval=2, enabled=overflows is not None)
    norms, scales = [], []
    for step in range(STEPS):
        problem.optimizer.zero_grad()
        scaler.scale(problem.loss() * (math.inf if step in (overflows or []) else 1)).backward()
        if clip:
            scaler.unscale_(problem.optimizer)
            by = torch.nn.utils.clip_grad_norm_ if "max_norm" in clip else torch.nn.utils.clip_grad_value_
            norm = by([problem.weight, problem.gain], **clip)
            norms += [] if norm is None or not norm.isfinite() else [norm.item()]
        scaler.step(problem.optimizer)
        scaler.update()
        scales.append(scaler.get_scale())
    case = {"name": name, "options": options, "clip": clip, "overflows": overflows}
    return {**case, "values": problem.values(), "norms": norms, "scales": scales}


def runs() -> Iterator[Options]:
    for name, options in OPTIMIZERS:
        yield _run(name, options)
        yield _run(name, options, overflows=[0, 4])
    for clip in CLIPS:
        yield _run("SGD", {}, clip)
    yield _run("Adam", {}, CLIPS[0], overflows=[2])


def schedules() -> Iterator[Options]:
    for name, options in SCHEDULES:
        for optimizer_name in ["SGD", "Adam"] if name == "OneCycleLR" else ["SGD"]:
            optimizer = Problem(optimizer_name, {}).optimizer
            scheduler = getattr(lr_scheduler, name)(optimizer, **options)
            epochs = []
            for _ in range(12):
                momenta = [group.get("momentum", group.get("betas", [0])[0]) for group in optimizer.param_groups]
                epochs.append(scheduler.get_last_lr() + momenta)
                scheduler.step()
            yield {"name": name, "options": options, "optimizer": optimizer_name, "epochs": epochs}


def checkpoint() -> Options:
    """The state after 3 steps of AdamW with a cosine schedule and a scaler, and the parameters after 3 more."""
    problem = Problem("AdamW", {})
    scheduler = lr_scheduler.CosineAnnealingLR(problem.optimizer, 10)
    scaler = torch.amp.GradScaler("cpu", growth_interval=2)

    def train() -> None:
        for _ in range(3):
            problem.optimizer.zero_grad()
            scaler.scale(problem.loss()).backward()
            scaler.step(problem.optimizer)
            scaler.update()
            scheduler.step()

    train()
    parts = {"optimizer": problem.optimizer, "scheduler": scheduler, "scaler": scaler}
    saved = {name: part.state_dict() for name, part in parts.items()}
    saved = copy.deepcopy({**saved, "weight": problem.weight.detach(), "gain": problem.gain.detach()})
    train()
    return {**saved, "later": problem.values(), "later_scale": scaler.get_scale()}
