"""An OWL-ViT or OWLv2 on disk, and how pictures and texts are prepared for it."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from zsoc_ros.core.arrays import Rgb
from zsoc_ros.core.errors import ZsocError, first_line
from zsoc_ros.models.fingerprints import fingerprint
from zsoc_ros.support.files import parse_json

CONFIG = "config.json"
# Google's releases have no tokenizer.json.
FILES = (CONFIG, "preprocessor_config.json", "vocab.json", "merges.txt", "model.safetensors")

_CLIP_WORDS = r"'s|'t|'re|'ve|'m|'ll|'d|\p{L}+|\p{N}|[^\s\p{L}\p{N}]+"


@dataclass(frozen=True)
class OwlCheckpoint:
    name: str
    """As the user wrote it."""
    folder: Path
    config: dict[str, Any]
    mean: list[float]
    std: list[float]

    @classmethod
    def read(cls, name: str, folder: Path) -> "OwlCheckpoint":
        if missing := [file for file in FILES if not (folder / file).is_file()]:
            raise ZsocError(f"{folder} is no OWL-ViT or OWLv2: it lacks {', '.join(missing)}")
        config = read_config(name, folder / CONFIG)
        path = folder / "preprocessor_config.json"
        match parse_json(path):
            case {"image_mean": [_, _, _] as mean, "image_std": [_, _, _] as std}:
                return cls(name, folder, config, mean, std)
        raise ZsocError(f"{path} needs image_mean and image_std, of three numbers each")

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.folder / "model.safetensors", [self.config, self.mean, self.std])

    @property
    def side_px(self) -> int:
        # transformers leaves its defaults out of the file.
        return int(self.config.get("vision_config", {}).get("image_size", 768))

    @property
    def token_count(self) -> int:
        return int(self.config.get("text_config", {}).get("max_position_embeddings", 16))

    @property
    def interpolation(self) -> str:
        return "bicubic" if self.config["model_type"] == "owlvit" else "bilinear"

    def fitted(self, rgb: Rgb) -> tuple[int, int]:
        """Return the picture's width and height in the network's square.

        As in training, OWL-ViT's is stretched, and OWLv2's is padded at the right or the bottom.
        """
        side, size = self.side_px, rgb.shape[1::-1]
        if self.config["model_type"] == "owlvit":
            return side, side
        width, height = (max(round(it * side / max(size)), 1) for it in size)
        return width, height

    def squared(self, rgb: Rgb) -> Rgb:
        square = Image.new("RGB", (self.side_px, self.side_px))
        resampling = Image.Resampling[self.interpolation.upper()]
        square.paste(Image.fromarray(rgb).resize(self.fitted(rgb), resampling))
        return np.array(square)


def read_config(name: str, path: Path) -> dict[str, Any]:
    config = parse_json(path)
    if not isinstance(config, dict) or config.get("model_type") not in ("owlvit", "owlv2"):
        raise ZsocError(
            f"{name} is no OWL-ViT or OWLv2; set open_detector to one, such as "
            "google/owlvit-base-patch32, or to none"
        )
    return config


class OwlTokenizer:
    """CLIP's tokenizer, without transformers, which takes seconds to import."""

    def __init__(self, checkpoint: OwlCheckpoint) -> None:
        from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers

        files = (str(checkpoint.folder / name) for name in ("vocab.json", "merges.txt"))
        try:
            tokenizer = Tokenizer(models.BPE.from_file(*files, end_of_word_suffix="</w>"))
            marks: list[Any] = [tokenizer.token_to_id(f"<|{it}oftext|>") for it in ("start", "end")]
            self._start, self._end = map(int, marks)
        except Exception as error:  # The library raises nothing narrower.
            raise ZsocError(
                f"cannot read vocab.json and merges.txt in {checkpoint.folder} "
                f"({first_line(error)}); delete them and get them again"
            ) from error
        tokenizer.normalizer = normalizers.Sequence([normalizers.NFC(), normalizers.Lowercase()])
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
            [
                pre_tokenizers.Split(Regex(_CLIP_WORDS), "removed", invert=True),
                pre_tokenizers.ByteLevel(add_prefix_space=False),
            ]
        )
        self._tokenizer, self._length = tokenizer, checkpoint.token_count
        self._lock = threading.Lock()

    def __call__(self, texts: Sequence[str]) -> NDArray[np.int64]:
        rows = np.zeros((len(texts), self._length), dtype=np.int64)
        for row, text in zip(rows, texts, strict=True):
            with self._lock:
                # A command line's undecodable bytes arrive as lone surrogates.
                words = self._tokenizer.encode(text.encode(errors="replace").decode()).ids
            # The tower reads its answer at the end mark, so a long text is cut before it.
            tokens = [self._start, *words[: self._length - 2], self._end]
            row[: len(tokens)] = tokens
        return rows
