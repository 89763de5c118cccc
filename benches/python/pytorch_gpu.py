"""Runs the GPU benchmark's workloads in eager PyTorch, on CUDA or MPS: `python pytorch_gpu.py RESULTS`.

RESULTS is what cresset's program wrote with --save. The workloads are those of `../gpu/tasks.rs`.
"""

import json
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import torch
import torch.nn.functional as F
from pytorch import Json, fingerprint, make_inputs, mlp, training_step
from torch import Tensor

Task = Callable[[], list[Tensor]]

HEADS = 12
SAMPLES = 7
SAMPLE_SECONDS = 0.2


def attention(inputs: list[Tensor], is_causal: bool = False) -> Tensor:
    query, key, value = (x.transpose(1, 2) for x in inputs)
    return F.scaled_dot_product_attention(query, key, value, is_causal=is_causal).transpose(1, 2)


def attention_training(inputs: list[Tensor]) -> Task:
    leaves = [x.requires_grad_() for x in inputs]
    return lambda: list(torch.autograd.grad(attention(leaves, is_causal=True).square().sum(), leaves))


class Block:
    def __init__(self, cache: Tensor, vectors: Tensor, *weights: Tensor) -> None:
        self.cache, self.norms = cache, [tuple(vectors[:2]), tuple(vectors[2:4])]
        biases = [bias.flatten() for bias in vectors[4:].split([3, 1, 4, 1])]
        self.layers = [(weight.view(-1, len(bias)), bias) for weight, bias in zip(weights, biases, strict=True)]

    def normalize(self, norm: int, x: Tensor) -> Tensor:
        return F.layer_norm(x, x.shape[-1:], *self.norms[norm])

    def project(self, layer: int, x: Tensor) -> Tensor:
        weight, bias = self.layers[layer]
        return torch.addmm(bias, x, weight)

    def forward(self, x: Tensor) -> Tensor:
        qkv = self.project(0, self.normalize(0, x)).view(3, -1)
        self.cache[:, -1] = qkv[1:]
        factors = [tokens.unflatten(-1, (HEADS, -1))[None] for tokens in (qkv[:1], *self.cache)]
        x = x + self.project(1, attention(factors).reshape(x.shape))
        return x + self.project(3, F.gelu(self.project(2, self.normalize(1, x)), approximate="tanh"))


def decoding(inputs: list[Tensor]) -> Task:
    tokens, blocks = inputs[0], [Block(*parts) for parts in zip(*inputs[1:], strict=True)]

    @torch.no_grad()
    def step() -> list[Tensor]:
        x = F.embedding(torch.tensor([7], device=tokens.device), tokens)
        for block in blocks:
            x = block.forward(x)
        logits = F.linear(blocks[0].normalize(0, x), tokens)
        logits.argmax().item()
        return [logits]

    return step


def training(inputs: list[Tensor]) -> Task:
    x, labels, *params = inputs
    step = training_step(params, 1e-3, lambda: F.cross_entropy(mlp(x, *params), labels))
    return lambda: [step(), params[-1]]


def prepare(workload: Json, device: torch.device) -> Task:
    inputs = [(x.half() if workload["half"] else x).to(device) for x in make_inputs(workload)]
    steps = {"attention-train": attention_training, "decode": decoding, "train": training}
    if workload["kind"] in steps:
        return steps[workload["kind"]](inputs)
    ops: dict[str, Callable[..., Tensor]] = {
        "matmul": torch.matmul,
        "copy": torch.clone,
        "add": torch.add,
        "softmax": lambda x: x.softmax(-1),
        "attention": lambda *factors: attention(list(factors)),
        "conv": lambda x, weight: F.conv2d(x, weight, padding=1),
    }
    op = ops[workload["kind"]]
    return lambda: [op(*inputs)]


def deviation(task: Task, expected: Json) -> float:
    """How far the results of the second call are from cresset's, relative to their norm."""
    task()
    actual = fingerprint(torch.cat([result.detach().cpu().flatten() for result in task()]))
    pairs = zip([actual["norm"], *actual["sums"]], [expected["norm"], *expected["sums"]], strict=True)
    return max(abs(ours - theirs) for ours, theirs in pairs) / expected["norm"]


def median_ms(task: Task, device: torch.device, quick: bool) -> float:
    def timed(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            task()
        getattr(torch, device.type).synchronize()
        return (time.perf_counter() - start) / calls

    calls = 2
    while not quick and timed(calls) * calls < SAMPLE_SECONDS:
        calls *= 2
    return 1e3 * statistics.median(timed(calls) for _ in range(1 if quick else SAMPLES))


def main(path: str) -> int:
    saved = json.loads(Path(path).read_text())
    if saved["version"] != 1:
        sys.exit(f"{path} is from another version of the benchmark")
    kind = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    if kind == "cpu" and not saved["quick"]:
        sys.exit("this PyTorch has neither CUDA nor MPS")
    # cresset's float32 is float32.
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True

    name = torch.cuda.get_device_name() if kind == "cuda" else kind
    print(f"cresset on {saved['adapter']}, and PyTorch {torch.__version__} on {name}.")
    print(f"{'workload':<18}{'cresset, ms':>14}{'PyTorch, ms':>14}{'PyTorch / cresset':>20}")
    status = 0
    for result in saved["results"]:
        task = prepare(result["workload"], torch.device(kind))
        off, ms = deviation(task, result["check"]), median_ms(task, torch.device(kind), saved["quick"])
        agrees = off <= result["tolerance"]
        verdict = f"{ms / result['ms']:>20.2f}" if agrees else f"  the results differ, by {off:.1e} of their norm"
        print(f"{result['workload']['name']:<18}{result['ms']:>14.3f}{ms:>14.3f}{verdict}")
        status |= not agrees
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else __doc__)
