"""From the `model` setting to files on disk, and to what those files are."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from zsoc_ros.core.declarations import AUTO
from zsoc_ros.core.errors import ZsocError, did_you_mean, first_line
from zsoc_ros.models import hub
from zsoc_ros.models.fingerprints import fingerprint
from zsoc_ros.settings import DEFAULT_MODEL, Settings
from zsoc_ros.support import folders
from zsoc_ros.support.files import atomic_path, parse_json

OPEN_CLIP_CONFIG = "open_clip_config.json"
_OPEN_CLIP_WEIGHTS = ("open_clip_model.safetensors", "open_clip_pytorch_model.bin")
_SIGLIP_FILES = ("config.json", "preprocessor_config.json", "tokenizer.json", "model.safetensors")
_TOKENIZER_FILES = (OPEN_CLIP_CONFIG, "tokenizer_config.json", "tokenizer.json")


@dataclass(frozen=True)
class Checkpoint:
    name: str
    """As the user wrote it, unless that was `auto`."""
    layout: Literal["siglip", "open_clip", "tag"]
    weights: Path
    recipe: dict[str, Any]
    """What, beside the weights, decides the embeddings: architecture and preprocessing."""

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.weights, self.recipe)

    @property
    def siglip_generation(self) -> str:
        """'SigLIP' or 'SigLIP2', which differ only in their vocabularies. Empty for another."""
        size = self.recipe["model"].get("text_config", {}).get("vocab_size", 32_000)
        return {32_000: "SigLIP", 256_000: "SigLIP2"}.get(size, "")


def find_checkpoint(settings: Settings) -> Checkpoint:
    """Locate the model, downloading what is missing."""
    name = DEFAULT_MODEL if settings.model == AUTO else settings.model
    path = Path(name.removeprefix("local-dir:")).expanduser()
    if path.is_dir():
        return _in_folder(name, path)
    if path.is_file():
        raise ZsocError(
            f"{path} does not say which activation and preprocessing it was trained with; give "
            f"a folder that holds it as {_OPEN_CLIP_WEIGHTS[0]}, beside its {OPEN_CLIP_CONFIG}"
        )
    if name.startswith(("/", ".", "~", "local-dir:")):
        raise ZsocError(f"the model folder {path} does not exist")
    if name.startswith("hf-hub:"):
        repo = name.removeprefix("hf-hub:")
        config = _read_config(hub.fetch(repo, [OPEN_CLIP_CONFIG], settings))
        _fetch_tokenizer(repo, config.get("model_cfg"), settings)
        return _in_folder(name, hub.fetch(repo, _OPEN_CLIP_WEIGHTS, settings).parent)
    if name.startswith("google/siglip"):
        return _in_folder(name, hub.fetch_all(name, _SIGLIP_FILES, settings))
    return _by_tag(name, settings)


def _in_folder(name: str, folder: Path) -> Checkpoint:
    if (folder / OPEN_CLIP_CONFIG).is_file():
        config = _read_config(folder / OPEN_CLIP_CONFIG)
        if not {"mean", "std"} <= set(config.get("preprocess_cfg") or ()):
            raise ZsocError(
                f"{folder / OPEN_CLIP_CONFIG} does not say how images were prepared in training; "
                "add preprocess_cfg, with mean and std"
            )
        for file in _OPEN_CLIP_WEIGHTS:
            if (folder / file).is_file():
                return Checkpoint(name, "open_clip", folder / file, config)
        raise ZsocError(f"{folder} has no weights; add {' or '.join(_OPEN_CLIP_WEIGHTS)}")
    if not all((folder / file).is_file() for file in _SIGLIP_FILES):
        raise ZsocError(
            f"{folder} is not a model: it needs {OPEN_CLIP_CONFIG} and weights, or SigLIP's "
            + ", ".join(_SIGLIP_FILES)
        )
    recipe = {
        "model": _read_config(folder / "config.json"),
        "preprocessor": _read_config(folder / "preprocessor_config.json"),
    }
    if recipe["model"].get("model_type") != "siglip":
        raise ZsocError(
            f"{folder} is a transformers model other than SigLIP; use its open_clip release"
        )
    return Checkpoint(name, "siglip", folder / "model.safetensors", recipe)


def _by_tag(name: str, settings: Settings) -> Checkpoint:
    import open_clip

    architecture, _, tag = name.partition("/")
    known = open_clip.get_pretrained_cfg(architecture, tag)
    if not known:
        names = ["/".join(pair) for pair in open_clip.list_pretrained()]
        raise ZsocError(
            f"model '{name}' is not a folder, hf-hub:REPO or an open_clip ARCHITECTURE/TAG"
            + did_you_mean(name, [*names, DEFAULT_MODEL])
        )
    # The tag knows its activation; 'ViT-B-32/openai' would otherwise load with the wrong one.
    if known.get("quick_gelu") and not architecture.endswith("-quickgelu"):
        architecture += "-quickgelu"
    repo, _, file = known.get("hf_hub", "").rpartition("/")
    if repo:
        _fetch_tokenizer(repo, open_clip.get_model_config(architecture), settings)
        weights = hub.fetch(repo, [file] if file else _OPEN_CLIP_WEIGHTS, settings)
    else:
        weights = _fetch_by_url(known["url"], settings)
    keys = ("mean", "std", "interpolation", "resize_mode")
    preprocessing = {key: known[key] for key in keys if key in known}
    recipe = {"architecture": architecture, "preprocess_cfg": preprocessing}
    return Checkpoint(name, "tag", weights, recipe)


def _fetch_tokenizer(repo: str, model_config: Any, settings: Settings) -> None:
    """Put it beside the weights, unless the model uses the one that is built into open_clip."""
    if "hf_tokenizer_name" in (model_config or {}).get("text_cfg", {}):
        hub.fetch_all(repo, _TOKENIZER_FILES, settings)


def _fetch_by_url(url: str, settings: Settings) -> Path:
    """For the few releases that are not on the hub."""
    from open_clip.pretrained import download_pretrained_from_url

    path = folders.hub_dir(settings) / url.rpartition("/")[2]
    if path.is_file():
        return path
    reason = "offline is set"
    if not settings.offline:
        try:
            # In a folder apart, since open_clip would leave half a file under the final name.
            with atomic_path(path) as draft:
                Path(download_pretrained_from_url(url, str(draft.parent))).replace(draft)
            return path
        except (ZsocError, RuntimeError) as error:
            reason = first_line(error)
    raise ZsocError(f"cannot get {path} ({reason}); run zsoc prepare with a network")


def _read_config(path: Path) -> dict[str, Any]:
    if not isinstance(config := parse_json(path), dict):
        raise ZsocError(f"{path} is not a model's configuration")
    return config
