"""Writes resnet18.pt2 and resnet18.labels.txt to the current folder. It needs torch and timm."""

from pathlib import Path

import timm
import torch
from timm.data import ImageNetInfo

model = timm.create_model("hf-hub:timm/resnet18.a1_in1k", pretrained=True).eval()
torch.export.save(torch.export.export(model, (torch.zeros(1, 3, 224, 224),)), "resnet18.pt2")
Path("resnet18.labels.txt").write_text("\n".join(ImageNetInfo().label_descriptions()), encoding="utf-8")
