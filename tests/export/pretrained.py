"""Exports five pretrained models at full size: `python pretrained.py FOLDER [PATTERN]`. It downloads about 1 GB."""

import re
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import timm
import torch
import transformers
from record import Case, record

SENTENCES = ["The kettle boiled while nobody was watching.", "Trains to the coast leave hourly.", "It rained."]


def texts(name: str) -> list[Any]:
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    return [dict(tokenizer(batch, padding=True, return_tensors="pt")) for batch in (SENTENCES, SENTENCES[1:])]


def images() -> list[Any]:
    return [(torch.randn(batch, 3, 224, 224),) for batch in (2, 1)]


def resnet() -> Case:
    return Case(timm.create_model("hf-hub:timm/resnet18.a1_in1k", pretrained=True), images(), gradients=False)


def minilm() -> Case:
    name = "sentence-transformers/all-MiniLM-L6-v2"
    return Case(transformers.AutoModel.from_pretrained(name), texts(name), steps=5)


def vit() -> Case:
    model = transformers.AutoModelForImageClassification.from_pretrained("google/vit-base-patch16-224")
    return Case(model, images(), gradients=False)


def whisper() -> Case:
    model = transformers.WhisperForConditionalGeneration.from_pretrained("openai/whisper-tiny", use_cache=False)
    features, tokens = torch.randn(1, 80, 3000) / 2, torch.tensor([[50258, 50259, 50359, 50363, 440]])
    runs: list[Any] = [{"input_features": features, "decoder_input_ids": tokens[:, :count].clone()} for count in (5, 3)]
    return Case(model, runs, gradients=False)


def distilgpt2() -> Case:
    name = "distilbert/distilgpt2"
    return Case(transformers.AutoModelForCausalLM.from_pretrained(name, use_cache=False), texts(name), gradients=False)


def main(folder: Path, pattern: str = "") -> None:
    makers: dict[str, Callable[[], Case]] = {make.__name__: make for make in (resnet, minilm, vit, whisper, distilgpt2)}
    folder.mkdir(parents=True, exist_ok=True)
    for name in filter(partial(re.search, pattern), makers):
        torch.manual_seed(0)
        record(makers[name](), folder / name, core=False)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
