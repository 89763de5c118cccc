"""MiniLM with a head for two classes. It needs torch and transformers.

python model.py export                          writes minilm.pt2 to the current folder
python model.py judge WEIGHTS "A sentence" ...  loads the weights that cresset trained, and labels the sentences
"""

import sys

import safetensors.torch
import torch
import transformers

NAME = "sentence-transformers/all-MiniLM-L6-v2"
LABELS = ["complaint", "praise"]


class Classifier(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoder = transformers.AutoModel.from_pretrained(NAME, add_pooling_layer=False)
        self.head = torch.nn.Linear(self.encoder.config.hidden_size, len(LABELS))

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
        states, weights = self.encoder(input_ids, attention_mask).last_hidden_state, attention_mask[..., None]
        return self.head((states * weights).sum(1) / weights.sum(1))


def tokens(sentences: list[str]) -> tuple[torch.Tensor, torch.Tensor]:
    encoded = transformers.AutoTokenizer.from_pretrained(NAME)(sentences, padding=True, return_tensors="pt")
    return encoded["input_ids"], encoded["attention_mask"]


def export() -> None:
    torch.manual_seed(0)
    sizes = {0: torch.export.Dim.DYNAMIC, 1: torch.export.Dim.DYNAMIC}
    example = tokens(["Any sentence will do.", "So will this."])
    torch.export.save(torch.export.export(Classifier().eval(), example, dynamic_shapes=(sizes, sizes)), "minilm.pt2")


def judge(weights: str, sentences: list[str]) -> None:
    model = Classifier().eval()
    model.load_state_dict(safetensors.torch.load_file(weights))
    for sentence, chances in zip(sentences, model(*tokens(sentences)).softmax(1), strict=True):
        print(f"{100 * chances.max().item():5.1f}% {LABELS[chances.argmax()]}: {sentence}")


match sys.argv[1:]:
    case ["export"]:
        export()
    case ["judge", weights, *sentences] if sentences:
        judge(weights, sentences)
    case _:
        sys.exit(__doc__)
