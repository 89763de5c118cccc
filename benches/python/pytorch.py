"""The workloads in eager PyTorch: `python pytorch.py JOB` prints one measurement.

The inputs, the fingerprint and the timing loop are those of `../web/`.
"""

import itertools
import json
import math
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

Json = dict[str, Any]

CHECKED_STEPS = 4


@dataclass
class Task:
    run: Callable[[], Tensor]
    biases: list[Tensor] = field(default_factory=list)


def uniform(count: int, seed: int) -> Tensor:
    bits = (torch.arange(count) + seed * 0x9E3779B9) & 0xFFFFFFFF
    bits = ((bits ^ bits >> 16) * 0x85EBCA6B) & 0xFFFFFFFF
    bits = ((bits ^ bits >> 13) * 0xC2B2AE35) & 0xFFFFFFFF
    return (bits ^ bits >> 16).double() / 2**32


def make_input(spec: Json, seed: int) -> Tensor:
    u = uniform(math.prod(spec["shape"]), seed).view(spec["shape"])
    if "ints" in spec:
        low, high = spec["ints"]
        return low + (u * (high - low)).long()
    floats = ((2 * u - 1) * spec.get("scale", 1)).float()
    return floats.t() if spec.get("transposed") else floats


def make_inputs(job: Json) -> list[Tensor]:
    return [make_input(spec, seed) for seed, spec in enumerate(job["inputs"], 1)]


def fingerprint(result: Tensor) -> Json:
    values = result.detach().double().flatten()
    sums = [values.dot(2 * uniform(len(values), seed) - 1).item() for seed in range(100, 104)]
    return {"length": len(values), "norm": values.norm().item(), "sums": sums}


def mlp(x: Tensor, w1: Tensor, b1: Tensor, w2: Tensor, b2: Tensor) -> Tensor:
    return F.linear(F.linear(x, w1, b1).relu(), w2, b2)


def cnn(x: Tensor, w1: Tensor, b1: Tensor, w2: Tensor, b2: Tensor, w3: Tensor, b3: Tensor) -> Tensor:
    x = F.max_pool2d(F.conv2d(x, w1, b1, padding=1).relu(), 2)
    x = F.max_pool2d(F.conv2d(x, w2, b2, padding=1).relu(), 2)
    return F.linear(x.flatten(1), w3, b3)


def training_step(params: Iterable[Tensor], lr: float, loss_of: Callable[[], Tensor]) -> Callable[[], Tensor]:
    optimizer = torch.optim.Adam([param.requires_grad_() for param in params], lr=lr)

    def step() -> Tensor:
        optimizer.zero_grad()
        loss = loss_of()
        loss.backward()
        optimizer.step()
        return loss

    return step


def classifier(net: Callable[..., Tensor], inputs: list[Tensor], lr: float) -> Task:
    x, labels, *params = inputs
    step = training_step(params, lr, lambda: F.cross_entropy(net(x, *params), labels))
    return Task(step, [param for param in params if param.dim() == 1])


def exported(job: Json, inputs: list[Tensor]) -> Task:
    model = torch.export.load(f"{job['files']}.pt2").module()
    if "lr" in job:
        return Task(training_step(model.parameters(), job["lr"], lambda: model.forward(*inputs)))
    return Task(torch.no_grad()(lambda: model.forward(*inputs)))


def chained(op: Callable[[Tensor, Tensor], Tensor], inputs: list[Tensor], count: int) -> Tensor:
    y, b = inputs
    for _ in range(count):
        y = op(y, b)
    return y


def prepare(job: Json) -> Task:
    inputs, chain = make_inputs(job), job.get("chain", 1)
    match job["kind"]:
        case "add":
            return Task(lambda: chained(Tensor.add, inputs, chain))
        case "queue":
            return Task(lambda: chained(Tensor.matmul, inputs, chain))
        case "matmul":
            return Task(lambda: inputs[0].matmul(inputs[1]))
        case "softmax":
            return Task(lambda: inputs[0].softmax(-1))
        case "sum":
            return Task(lambda: inputs[0].sum(-1))
        case "conv":
            return Task(lambda: F.conv2d(inputs[0], inputs[1], padding=1))
        case "mlp":
            return classifier(mlp, inputs, job["lr"])
        case "cnn":
            return classifier(cnn, inputs, job["lr"])
        case "model":
            return exported(job, inputs)
    raise ValueError(f"there is no kind of workload {job['kind']}")


def checked_result(task: Task, job: Json) -> Tensor:
    if "lr" not in job:
        task.run()
        return task.run()
    losses = torch.stack([task.run() for _ in range(CHECKED_STEPS)])
    return torch.cat([losses, *task.biases])


def time_task(task: Task, job: Json) -> list[float]:
    def timed(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            task.run()
        return (time.perf_counter() - start) * 1e3 / calls

    timing = job["timing"]
    most_warm_ups, most_calls = (50, 20) if "lr" in job else (sys.maxsize, sys.maxsize)
    warm_ups, spent = 0, 0.0
    while spent < timing["warmUpMs"] and warm_ups < most_warm_ups:
        warm_ups, spent = warm_ups + 1, spent + timed(1)
    calls = min(math.ceil(timing["sampleMs"] * warm_ups / spent), most_calls) if warm_ups else 1

    samples: list[float] = []
    while len(samples) < timing["mostSamples" if sum(samples) * calls < timing["enoughMs"] else "fewestSamples"]:
        samples.append(timed(calls))
    return samples


def peak_bytes(job: Json) -> int:
    """The most that the inputs and all that the allocator hands out in two calls come to."""
    task = prepare(job)
    with torch.autograd.profiler.profile(profile_memory=True, use_kineto=True) as profile:
        task.run()
        task.run()
    assert profile is not None
    assert profile.kineto_results is not None
    changes = [event for event in profile.kineto_results.events() if event.name() == "[memory]"]
    changes.sort(key=lambda event: event.start_ns())
    inputs = sum(tensor.nbytes for tensor in make_inputs(job))
    return int(max(itertools.accumulate((event.nbytes() for event in changes), initial=inputs)))


def measure(job: Json) -> Json:
    torch.set_num_threads(job["threads"])
    task = prepare(job)
    config = f"{torch.__version__}, eager, {torch.backends.cpu.get_cpu_capability()}"
    check = fingerprint(checked_result(task, job))
    # Where PyTorch does not race, it only gives the answer.
    races = "pytorch" in job.get("only", ["pytorch"])
    samples = [ms / job.get("chain", 1) for ms in time_task(task, job)] if races else []
    weight = {"peakBytes": peak_bytes(job)} if job.get("weighed") else {}
    return {"config": config, "check": check, "samples": samples, **weight}


if __name__ == "__main__":
    print(json.dumps(measure(json.loads(sys.argv[1]))))
