"""OWL-ViT and OWLv2 in plain PyTorch, since transformers refuses the older torch of a Jetson.

The layers have the names that the weights have in `model.safetensors`.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from zsoc_ros.core.errors import ZsocError, first_line
from zsoc_ros.models.detectors.owl_checkpoint import OwlCheckpoint

_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "quick_gelu": lambda values: values * torch.sigmoid(1.702 * values),
    "gelu": functional.gelu,
}


class _Shape(NamedTuple):
    """A tower's part of config.json, which leaves out the values that are usual."""

    hidden_size: int
    intermediate_size: int
    num_attention_heads: int
    patch_size: int = 0
    vocab_size: int = 49408
    num_hidden_layers: int = 12
    hidden_act: str = "quick_gelu"
    layer_norm_eps: float = 1e-5

    def stated_in(self, config: dict[str, Any]) -> "_Shape":
        return self._replace(**{name: config[name] for name in self._fields if name in config})

    def norm(self) -> nn.LayerNorm:
        return nn.LayerNorm(self.hidden_size, self.layer_norm_eps)


def _group(**parts: nn.Module | nn.Parameter) -> Any:
    group = nn.Module()
    for name, part in parts.items():
        setattr(group, name, part)
    return group


class _Layer(nn.Module):
    def __init__(self, shape: _Shape, is_causal: bool) -> None:
        super().__init__()
        width, inner = shape.hidden_size, shape.intermediate_size
        self._heads, self._is_causal = shape.num_attention_heads, is_causal
        self._activation = _ACTIVATIONS[shape.hidden_act]
        self.layer_norm1, self.layer_norm2 = shape.norm(), shape.norm()
        names = "q_proj", "k_proj", "v_proj", "out_proj"
        self.self_attn = _group(**{name: nn.Linear(width, width) for name in names})
        self.mlp = _group(fc1=nn.Linear(width, inner), fc2=nn.Linear(inner, width))

    def forward(self, states: Tensor) -> Any:
        attention, normed = self.self_attn, self.layer_norm1(states)
        query, key, value = (
            project(normed).view(*states.shape[:2], self._heads, -1).transpose(1, 2)
            for project in (attention.q_proj, attention.k_proj, attention.v_proj)
        )
        mix = functional.scaled_dot_product_attention(query, key, value, is_causal=self._is_causal)
        states = states + attention.out_proj(mix.transpose(1, 2).flatten(2))
        return states + self.mlp.fc2(self._activation(self.mlp.fc1(self.layer_norm2(states))))


def _encoder(shape: _Shape, *, is_causal: bool) -> Any:
    layers = (_Layer(shape, is_causal) for _ in range(shape.num_hidden_layers))
    return _group(layers=nn.Sequential(*layers))


class OwlModel(nn.Module):
    """The image's half needs no text."""

    mean: Tensor
    std: Tensor
    box_bias: Tensor

    def __init__(self, checkpoint: OwlCheckpoint) -> None:
        super().__init__()
        family = checkpoint.config["model_type"]
        try:
            # On the meta device no time goes into random weights that are about to be replaced.
            with torch.device("meta"):
                patches_a_side = self._build(checkpoint)
            stored = load_file(checkpoint.folder / "model.safetensors")
            weights = {name.removeprefix(f"{family}."): it.float() for name, it in stored.items()}
            missing = self.load_state_dict(weights, strict=False, assign=True).missing_keys
        except Exception as error:  # Each kind of damage fails in its own way.
            raise ZsocError(
                f"cannot load {checkpoint.name} from {checkpoint.folder} ({first_line(error)}); "
                "if a file is damaged, delete it and get it again"
            ) from error
        if missing:
            raise ZsocError(f"{checkpoint.name} is not a whole detector: it lacks {min(missing)}")
        self.register_buffer("mean", 255 * torch.tensor(checkpoint.mean))
        self.register_buffer("std", 255 * torch.tensor(checkpoint.std))
        self.register_buffer("box_bias", _box_bias(patches_a_side))
        self.eval()

    def image(self, squares: Tensor) -> Tensor:
        vision, boxing, naming = self.vision_model, self.box_head, self.class_head
        pixels = (squares.to(self.mean.dtype) - self.mean) / self.std
        patches = vision.embeddings.patch_embedding(pixels.permute(0, 3, 1, 2)).flatten(2)
        whole = vision.embeddings.class_embedding.expand(len(squares), 1, -1)
        states = torch.cat([whole, patches.transpose(1, 2)], dim=1)
        states = vision.pre_layernorm(states + vision.embeddings.position_embedding.weight)
        states = vision.post_layernorm(vision.encoder.layers(states))
        features = self.layer_norm(states[:, 1:] * states[:, :1])
        hidden = functional.gelu(boxing.dense1(functional.gelu(boxing.dense0(features))))
        # Half precision would place an edge to within only a few pixels of a large picture.
        boxes = (boxing.dense2(hidden).float() + self.box_bias.float()).sigmoid()
        scales = functional.elu(naming.logit_scale(features).float()) + 1
        shifts, embeddings = naming.logit_shift(features).float(), naming.dense0(features).float()
        return torch.cat([boxes, shifts, scales, embeddings], dim=-1)

    def text(self, tokens: Tensor) -> Any:
        text = self.text_model
        states = text.embeddings.token_embedding(tokens) + text.embeddings.position_embedding.weight
        # No token attends to a later one, so the padding needs no mask.
        states = text.final_layer_norm(text.encoder.layers(states))
        # The answer is at the end mark, which is the highest token.
        rows = torch.arange(len(tokens), device=tokens.device)
        return self.text_projection(states[rows, tokens.argmax(dim=-1)])

    def _build(self, checkpoint: OwlCheckpoint) -> int:
        """Return how many patches a side of the picture has."""
        config = checkpoint.config
        usual = _Shape(768, 3072, 12, patch_size=32 if config["model_type"] == "owlvit" else 16)
        vision = usual.stated_in(config.get("vision_config", {}))
        text = _Shape(512, 2048, 8).stated_in(config.get("text_config", {}))
        width, patch_px, query_size = vision.hidden_size, vision.patch_size, text.hidden_size
        patches_a_side = checkpoint.side_px // patch_px
        self.vision_model = _group(
            embeddings=_group(
                class_embedding=nn.Parameter(torch.empty(width)),
                patch_embedding=nn.Conv2d(3, width, patch_px, patch_px, bias=False),
                position_embedding=nn.Embedding(patches_a_side**2 + 1, width),
            ),
            pre_layernorm=vision.norm(),
            encoder=_encoder(vision, is_causal=False),
            post_layernorm=vision.norm(),
        )
        self.layer_norm = vision.norm()
        self.box_head = _group(
            dense0=nn.Linear(width, width),
            dense1=nn.Linear(width, width),
            dense2=nn.Linear(width, 4),
        )
        self.class_head = _group(
            dense0=nn.Linear(width, query_size),
            logit_shift=nn.Linear(width, 1),
            logit_scale=nn.Linear(width, 1),
        )
        self.text_model = _group(
            embeddings=_group(
                token_embedding=nn.Embedding(text.vocab_size, query_size),
                position_embedding=nn.Embedding(checkpoint.token_count, query_size),
            ),
            encoder=_encoder(text, is_causal=True),
            final_layer_norm=text.norm(),
        )
        self.text_projection = nn.Linear(query_size, query_size, bias=False)
        return patches_a_side


def _box_bias(patches_a_side: int) -> Tensor:
    """Each patch starts from a box of its own size around its lower right corner, as log-odds."""
    steps = torch.arange(1, patches_a_side + 1) / patches_a_side
    centres = torch.cartesian_prod(steps, steps).flip(1)
    boxes = torch.cat([centres, torch.full_like(centres, 1 / patches_a_side)], dim=1)
    return torch.log(boxes + 1e-4) - torch.log1p(1e-4 - boxes)
