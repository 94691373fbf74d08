"""An OWL-ViT or OWLv2 with random weights that is small enough to load and convert in a moment."""

import json

import torch
import transformers
from tokenizers.pre_tokenizers import ByteLevel

SIDE_PX = 64
_TOWER = {
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
}


def save_tiny_owl(parent, family, *, is_full_size=False):
    """`family` is 'OwlViT' or 'Owlv2'. Returns transformers' model and processor, and a folder."""
    folder = parent / family
    letters = sorted(ByteLevel.alphabet())
    tokens = [*letters, *(f"{it}</w>" for it in letters), "<|startoftext|>", "<|endoftext|>"]
    vocabulary = {token: at for at, token in enumerate(tokens)}
    config = getattr(transformers, f"{family}Config")(
        text_config={**_TOWER, "vocab_size": len(tokens)},
        vision_config={**_TOWER, "image_size": SIDE_PX, "patch_size": 16},
        projection_dim=32,
    )
    if is_full_size:
        config = type(config)(text_config={"vocab_size": len(tokens)})
    torch.manual_seed(0)
    model = getattr(transformers, f"{family}ForObjectDetection")(config).eval()
    # As transformers starts them, the heads saturate and every box is a corner or the whole.
    for layer in (*model.box_head.modules(), *model.class_head.modules()):
        if isinstance(layer, torch.nn.Linear):
            torch.nn.init.normal_(layer.weight, std=0.02 if is_full_size else 0.1)
    model.save_pretrained(folder)
    pictures = getattr(transformers, f"{family}ImageProcessor")(
        size={"height": SIDE_PX, "width": SIDE_PX}, image_mean=[0.3, 0.4, 0.5]
    )
    pictures.save_pretrained(folder)
    (folder / "vocab.json").write_text(json.dumps(vocabulary))
    (folder / "merges.txt").write_text("#version: 0.2\n")
    texts = transformers.CLIPTokenizer(vocabulary, [], pad_token="!", model_max_length=16)
    return model, getattr(transformers, f"{family}Processor")(pictures, texts), folder
