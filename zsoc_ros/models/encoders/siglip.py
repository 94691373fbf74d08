"""Loads Google's SigLIP releases, which are in transformers' layout, into open_clip."""

import re
from typing import Any

import open_clip
import torch
from safetensors.torch import load_file

from zsoc_ros.core.errors import ZsocError
from zsoc_ros.models.encoders.checkpoint import Checkpoint

_FAMILIES = {768: "ViT-B", 1024: "ViT-L", 1152: "ViT-SO400M"}

# Applied in order, to every tensor's name.
_RENAMES = (
    (r"^vision_model\.", "visual.trunk."),
    (r"^text_model\.", "text."),
    (r"trunk\.embeddings\.position_embedding\.weight", "trunk.pos_embed"),
    (r"trunk\.embeddings\.patch_embedding", "trunk.patch_embed.proj"),
    (r"trunk\.encoder\.layers", "trunk.blocks"),
    (r"(trunk\.blocks\.\d+)\.layer_norm", r"\1.norm"),
    (r"(trunk\.blocks\.\d+)\.self_attn\.out_proj", r"\1.attn.proj"),
    (r"(trunk\.blocks\.\d+)\.self_attn\.qkv", r"\1.attn.qkv"),
    (r"trunk\.post_layernorm", "trunk.norm"),
    (r"trunk\.head\.probe", "trunk.head.latent"),
    (r"trunk\.head\.layernorm", "trunk.head.norm"),
    (r"trunk\.head\.attention\.out_proj", "trunk.head.proj"),
    (r"trunk\.head\.", "trunk.attn_pool."),
    (r"text\.embeddings\.position_embedding\.weight", "text.positional_embedding"),
    (r"text\.embeddings\.", "text."),
    (r"text\.encoder\.layers", "text.transformer.resblocks"),
    (r"(resblocks\.\d+)\.layer_norm", r"\1.ln_"),
    (r"(resblocks\.\d+)\.self_attn\.qkv\.", r"\1.attn.in_proj_"),
    (r"(resblocks\.\d+)\.self_attn", r"\1.attn"),
    (r"(resblocks\.\d+)\.mlp\.fc1", r"\1.mlp.c_fc"),
    (r"(resblocks\.\d+)\.mlp\.fc2", r"\1.mlp.c_proj"),
    (r"text\.final_layer_norm", "text.ln_final"),
    (r"text\.head", "text.text_projection"),
)


def load_siglip(checkpoint: Checkpoint) -> Any:
    config = open_clip.get_model_config(_architecture(checkpoint))
    del config["custom_text"]
    # On the meta device no time goes into random weights that are about to be replaced.
    with torch.device("meta"):
        model = open_clip.CustomTextCLIP(**config)
    model.load_state_dict(_converted(load_file(checkpoint.weights)), strict=True, assign=True)
    for module in model.modules():
        if isinstance(module, torch.nn.GELU):
            module.approximate = "tanh"  # As trained; open_clip defaults to the exact form.

    preprocessor = checkpoint.recipe["preprocessor"]
    model.visual.preprocess_cfg = {
        "size": config["vision_cfg"]["image_size"],
        "mean": preprocessor["image_mean"],
        "std": preprocessor["image_std"],
        "interpolation": "bicubic",
        "resize_mode": "squash",
    }
    return model


def _architecture(checkpoint: Checkpoint) -> str:
    vision = checkpoint.recipe["model"].get("vision_config", {})
    size = vision.get("image_size", 224)
    family = _FAMILIES.get(vision.get("hidden_size", 768))
    name = f"{family}-{vision.get('patch_size', 16)}-{checkpoint.siglip_generation}"
    name += "" if size == 224 else f"-{size}"
    if name not in open_clip.list_models():
        raise ZsocError(
            f"{checkpoint.name} is not an English SigLIP or a SigLIP 2 of one size; name its "
            "open_clip release instead, as hf-hub:timm/NAME"
        )
    return name


def _converted(tensors: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    for name in [name for name in tensors if ".q_proj." in name]:
        parts = [tensors.pop(name.replace("q_proj", f"{part}_proj")) for part in "qkv"]
        tensors[name.replace("q_proj", "qkv")] = torch.cat(parts)
    for kind in ("weight", "bias"):
        query, key, value = tensors.pop(f"vision_model.head.attention.in_proj_{kind}").chunk(3)
        tensors[f"vision_model.head.q.{kind}"] = query
        tensors[f"vision_model.head.kv.{kind}"] = torch.cat([key, value])

    renamed = {}
    for name, tensor in tensors.items():
        for pattern, replacement in _RENAMES:
            name = re.sub(pattern, replacement, name)
        renamed[name] = tensor
    renamed["visual.trunk.pos_embed"] = renamed["visual.trunk.pos_embed"].unsqueeze(0)
    for name in ("logit_scale", "logit_bias"):
        renamed[name] = renamed[name].reshape(())
    return renamed
