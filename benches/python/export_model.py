"""Downloads a workload's model, and exports it: `python export_model.py JOB FILE`, where FILE ends in .pt2 or .onnx."""

import json
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

import timm
import torch
import torch.nn.functional as F
from huggingface_hub import hf_hub_download
from pytorch import make_inputs
from torch import Tensor, nn
from transformers import AutoModel, DynamicCache


class MiniLm(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.bert = AutoModel.from_pretrained("sentence-transformers/all-MiniLM-L6-v2", add_pooling_layer=False)

    def forward(self, ids: Tensor, mask: Tensor, types: Tensor) -> Tensor:
        return self.bert(ids, attention_mask=mask, token_type_ids=types).last_hidden_state


class Gpt2(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.gpt2 = AutoModel.from_pretrained("distilbert/distilgpt2")

    def logits(self, hidden: Tensor) -> Tensor:
        return F.linear(hidden, self.gpt2.wte.weight)


class Prefill(Gpt2):
    def forward(self, ids: Tensor) -> Tensor:
        return self.logits(self.gpt2(ids, use_cache=False).last_hidden_state[:, -1])


class Decode(Gpt2):
    def forward(self, ids: Tensor, past: Tensor) -> Tensor:
        cache = DynamicCache([(layer[0], layer[1]) for layer in past])
        return self.logits(self.gpt2(ids, past_key_values=cache).last_hidden_state[:, -1])


class Loss(Gpt2):
    def forward(self, ids: Tensor, targets: Tensor) -> Tensor:
        return F.cross_entropy(self.logits(self.gpt2(ids, use_cache=False).last_hidden_state).flatten(0, 1), targets)


MODELS: dict[str, Callable[[], nn.Module]] = {
    "resnet18": lambda: timm.create_model("resnet18.a1_in1k", pretrained=True),
    "minilm": MiniLm,
    "gpt2-prefill": Prefill,
    "gpt2-decode": Decode,
    "gpt2-loss": Loss,
}


def main(job_text: str, file: str) -> None:
    job, path = json.loads(job_text), Path(file)
    model, inputs = MODELS[job["model"]]().eval(), tuple(make_inputs(job))
    path.parent.mkdir(exist_ok=True)
    # The race takes a file that is there to be whole.
    partial = path.with_stem("partial")
    if path.suffix == ".pt2":
        torch.export.save(torch.export.export(model, inputs), partial)
    elif job["model"] == "minilm":
        # The file that onnxruntime-web's users run.
        shutil.copyfile(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), partial)
    else:
        torch.onnx.export(model, inputs, partial, external_data=False, verbose=False)
    partial.replace(path)


if __name__ == "__main__":
    main(*sys.argv[1:])
