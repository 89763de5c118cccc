"""Exports a wide range of tiny, randomly initialised models: `python zoo.py FOLDER [PATTERN]`.

It needs torch, transformers, timm and diffusers. A model that this PyTorch cannot export is reported and left out.
"""

import re
import sys
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import diffusers
import timm
import torch
import transformers
from layers import LAYERS
from record import Case, record

TEXT = {
    "vocab_size": 50, "hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 24,
    "max_position_embeddings": 64, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2, "use_cache": False,
}  # fmt: skip
DECODER = {**TEXT, "num_key_value_heads": 1, "head_dim": 8, "sliding_window": 4}
EXPERTS = {**DECODER, "num_experts_per_tok": 2, "moe_intermediate_size": 8}
SEQ2SEQ = {
    "vocab_size": 50, "d_model": 16, "encoder_layers": 1, "decoder_layers": 1, "encoder_attention_heads": 2,
    "decoder_attention_heads": 2, "encoder_ffn_dim": 24, "decoder_ffn_dim": 24, "use_cache": False, "pad_token_id": 0,
    "bos_token_id": 1, "eos_token_id": 2, "decoder_start_token_id": 1,
}  # fmt: skip
T5 = {"vocab_size": 50, "d_model": 16, "d_kv": 8, "d_ff": 24, "num_layers": 1, "num_heads": 2, "use_cache": False}
VISION = {
    "hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 24, "image_size": 32,
    "patch_size": 8,
}  # fmt: skip
WAVE = {
    **TEXT, "conv_dim": (8, 8), "conv_stride": (4, 2), "conv_kernel": (8, 3), "num_conv_pos_embeddings": 8,
    "num_conv_pos_embedding_groups": 2,
}  # fmt: skip
STAGES = {"depths": [1, 1], "hidden_sizes": [8, 16]}


def tokens(batch: int, length: int) -> dict[str, Any]:
    mask = torch.ones(batch, length, dtype=torch.long)
    mask[0, -2:] = 0
    return {"input_ids": torch.randint(3, 50, (batch, length)), "attention_mask": mask}


def targets(batch: int, length: int) -> dict[str, Any]:
    return {"decoder_input_ids": torch.randint(3, 50, (batch, length - 3))}


INPUTS: dict[str, Callable[[int, int], dict[str, Any]]] = {
    "text": tokens,
    "labelled": lambda batch, length: {**tokens(batch, length), "labels": torch.randint(3, 50, (batch, length))},
    "pair": lambda batch, length: {**tokens(batch, length), **targets(batch, length)},
    "image": lambda batch, _: {"pixel_values": torch.randn(batch, 3, 32, 32)},
    "larger": lambda batch, _: {"pixel_values": torch.randn(batch, 3, 48, 64)},
    "both": lambda batch, length: {**tokens(batch, length), "pixel_values": torch.randn(batch, 3, 32, 32)},
    "wave": lambda batch, length: {"input_values": torch.randn(batch, length * 20)},
    "mel": lambda batch, length: {"input_features": torch.randn(batch, 8, 20), **targets(batch, length)},
    "speech": lambda batch, length: {"input_values": torch.randn(batch, 1600), **targets(batch, length)},
    "frames": lambda batch, _: {"input_values": torch.randn(batch, 32, 32)},
}

# A class of transformers, its inputs, and its configuration.
TRANSFORMERS: list[tuple[str, str, dict[str, Any]]] = [
    *[(f"{name}Model", "text", TEXT) for name in ("Roberta", "Electra", "Deberta", "MPNet", "RoFormer", "ConvBert")],
    ("BertForMaskedLM", "labelled", TEXT),
    ("AlbertModel", "text", {**TEXT, "embedding_size": 8}),
    ("DistilBertForSequenceClassification", "text", {**TEXT, "hidden_dim": 24}),
    ("DebertaV2Model", "text", {**TEXT, "relative_attention": True, "position_buckets": 8, "pos_att_type": "p2c|c2p"}),
    ("ModernBertModel", "text", {**TEXT, "num_hidden_layers": 2, "local_attention": 4}),
    ("MobileBertModel", "text", {**TEXT, "embedding_size": 8, "intra_bottleneck_size": 8}),
    ("XLNetModel", "text", {"vocab_size": 50, "d_model": 16, "n_layer": 1, "n_head": 2, "d_inner": 24}),
    *[
        (f"{name}ForCausalLM", "text", DECODER)
        for name in ("Mistral", "Qwen2", "Qwen3", "Gemma2", "Gemma3", "Phi", "Phi3", "Olmo2", "Cohere", "Granite")
    ],
    *[(f"{name}ForCausalLM", "text", TEXT) for name in ("GPTNeoX", "Bloom", "Falcon", "Mpt", "GPTBigCode")],
    ("LlamaForCausalLM", "labelled", {**DECODER, "tie_word_embeddings": True, "attn_implementation": "eager"}),
    ("GPT2ForSequenceClassification", "text", TEXT),
    ("GPTJForCausalLM", "text", {**TEXT, "rotary_dim": 4}),
    ("OPTForCausalLM", "text", {**TEXT, "ffn_dim": 24, "word_embed_proj_dim": 16}),
    ("Lfm2ForCausalLM", "text", {**DECODER, "num_hidden_layers": 2, "full_attn_idxs": [1]}),
    ("MambaForCausalLM", "text", {**TEXT, "state_size": 4}),
    ("Mamba2ForCausalLM", "text", {**TEXT, "state_size": 4, "num_heads": 4, "head_dim": 8, "n_groups": 1,
        "chunk_size": 4}),
    ("MixtralForCausalLM", "text", {**EXPERTS, "num_local_experts": 4}),
    ("Qwen3MoeForCausalLM", "text", {**EXPERTS, "num_experts": 4}),
    ("GptOssForCausalLM", "text", {**EXPERTS, "num_local_experts": 4, "num_hidden_layers": 2}),
    ("DeepseekV3ForCausalLM", "text", {**TEXT, "num_key_value_heads": 2, "num_hidden_layers": 2,
        "first_k_dense_replace": 1, "n_routed_experts": 4, "n_group": 2, "topk_group": 1, "num_experts_per_tok": 2,
        "moe_intermediate_size": 8, "kv_lora_rank": 8, "q_lora_rank": 8, "qk_rope_head_dim": 4, "qk_nope_head_dim": 4,
        "v_head_dim": 8}),
    ("Qwen3NextForCausalLM", "text", {**EXPERTS, "num_experts": 4, "shared_expert_intermediate_size": 8,
        "num_hidden_layers": 2, "layer_types": ["linear_attention", "full_attention"], "linear_key_head_dim": 4,
        "linear_value_head_dim": 4, "linear_num_key_heads": 2, "linear_num_value_heads": 2}),
    ("T5ForConditionalGeneration", "pair", {**T5, "feed_forward_proj": "gated-gelu"}),
    *[(f"{name}ForConditionalGeneration", "pair", SEQ2SEQ) for name in ("Bart", "Pegasus", "M2M100")],
    ("WhisperForConditionalGeneration", "mel", {**SEQ2SEQ, "num_mel_bins": 8, "max_source_positions": 10}),
    ("MoonshineForConditionalGeneration", "speech", {"vocab_size": 50, "hidden_size": 32, "intermediate_size": 24,
        "encoder_num_hidden_layers": 1, "decoder_num_hidden_layers": 1, "encoder_num_attention_heads": 2,
        "decoder_num_attention_heads": 2, "use_cache": False}),
    ("Wav2Vec2ForCTC", "wave", WAVE),
    *[(f"{name}Model", "wave", WAVE) for name in ("Hubert", "WavLM", "Wav2Vec2Conformer", "SEW")],
    ("ASTForAudioClassification", "frames", {**VISION, "max_length": 32, "num_mel_bins": 32}),
    ("CLIPModel", "both", {"text_config": TEXT, "vision_config": VISION, "projection_dim": 8}),
    ("SiglipModel", "both", {"text_config": TEXT, "vision_config": VISION}),
    ("Dinov2Model", "larger", VISION),
    ("BeitModel", "image", {**VISION, "use_relative_position_bias": True}),
    ("YolosForObjectDetection", "larger", {**VISION, "image_size": [32, 32], "num_detection_tokens": 4}),
    *[(f"{name}Model", "image", {"image_size": 32, "embed_dim": 8, "depths": [2, 1], "num_heads": [2, 2],
        "window_size": 4}) for name in ("Swin", "Swinv2")],
    ("ConvNextV2Model", "image", {**STAGES, "num_stages": 2}),
    ("MobileNetV2Model", "image", {"depth_multiplier": 0.1, "initializer_range": 0.3}),
    ("MobileViTModel", "larger", {"hidden_sizes": [8, 8, 8], "neck_hidden_sizes": [8] * 7}),
    ("SegformerForSemanticSegmentation", "image", {**STAGES, "num_encoder_blocks": 2, "num_attention_heads": [1, 2],
        "sr_ratios": [2, 1], "patch_sizes": [7, 3], "strides": [4, 2], "mlp_ratios": [2, 2], "decoder_hidden_size": 8}),
    ("DPTForDepthEstimation", "image", {**VISION, "num_hidden_layers": 4, "backbone_out_indices": [0, 1, 2, 3],
        "neck_hidden_sizes": [8] * 4, "fusion_hidden_size": 8}),
    ("DetrForObjectDetection", "larger", {**SEQ2SEQ, "num_queries": 4, "use_timm_backbone": False, "backbone": None,
        "use_pretrained_backbone": False, "backbone_config": transformers.ResNetConfig(embedding_size=8, **STAGES)}),
]  # fmt: skip

TIMM = [
    "test_efficientnet", "test_efficientnet_evos", "test_nfnet", "test_byobnet", "test_convnext", "test_mambaout",
    "test_resnet", "test_vit3", "mobilenetv3_small_050", "tinynet_e", "ghostnet_050", "regnety_002", "repvit_m0_9",
    "mobilevitv2_050", "edgenext_xx_small", "efficientvit_b0", "levit_128s", "xcit_nano_12_p16_224",
    "coatnet_pico_rw_224", "maxvit_rmlp_pico_rw_256", "eva02_tiny_patch14_224", "pvt_v2_b0", "halonet26t",
    "mobilenetv4_conv_small_035",
]  # fmt: skip


def from_transformers(name: str, inputs: str, config: dict[str, Any]) -> Case:
    model = getattr(transformers, name)
    return Case(model(model.config_class(**config)), [INPUTS[inputs](2, 7), INPUTS[inputs](3, 10)])


def from_timm(name: str) -> Case:
    model = timm.create_model(name, num_classes=5)
    size = model.pretrained_cfg["input_size"] if model.pretrained_cfg.get("fixed_input_size") else (3, 64, 64)
    return Case(model, [(torch.randn(2, *size),)])


def conditioned_unet() -> Case:
    model = diffusers.UNet2DConditionModel(
        block_out_channels=(8, 16), layers_per_block=1, norm_num_groups=4, cross_attention_dim=8, attention_head_dim=2,
        down_block_types=("CrossAttnDownBlock2D", "DownBlock2D"), up_block_types=("UpBlock2D", "CrossAttnUpBlock2D"),
    )  # fmt: skip
    inputs = (torch.randn(2, 4, 8, 8), torch.tensor([3, 500]), torch.randn(2, 5, 8))
    return Case(model, [[inputs, {"return_dict": False}]])


def main(folder: Path, pattern: str = "") -> None:
    makers: dict[str, Callable[[], Case]] = {
        **LAYERS,
        "unet": conditioned_unet,
        **{entry[0]: partial(from_transformers, *entry) for entry in TRANSFORMERS},
        **{name: partial(from_timm, name) for name in TIMM},
    }
    warnings.simplefilter("ignore")
    folder.mkdir(parents=True, exist_ok=True)
    for name in filter(partial(re.search, pattern), makers):
        # Some models export only with fixed sizes.
        for runs in (None, 1):
            torch.manual_seed(0)
            try:
                case = makers[name]()
                case.runs = case.runs[:runs]
                record(case, folder / name)
                break
            except Exception as error:  # noqa: BLE001
                print(f"{name} does not export{' with fixed sizes' if runs else ''}: {error!r:.200}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
