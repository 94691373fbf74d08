"""Every setting, declared once. ROS parameters, flags and the docs' table are made from this."""

import math
import numbers
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, TypeVar, get_args, get_origin

from zsoc_ros.core.errors import ZsocError, did_you_mean
from zsoc_ros.core.labels import MAX_NEGATIVES, clean_label, clean_negatives
from zsoc_ros.core.rules import Rule

Value = TypeVar("Value")
AUTO = "auto"
"""How None is written where there is no None: in ROS parameters and flags."""


@dataclass(frozen=True)
class Declaration:
    name: str
    type: Any
    default: Any
    description: str
    limits: tuple[float, float] | None
    live: bool
    """May change while the node runs."""
    node_only: bool
    is_numbered: bool = False
    """A list whose entries go by their place, so that blanks and repeats stay."""

    @property
    def choices(self) -> tuple[str, ...]:
        return get_args(self.type) if get_origin(self.type) is Literal else ()

    def check(self, value: object) -> Any:
        """Return `value` as this setting's type, forgiving what has only one meaning."""
        if self.type is bool:
            return self._switch(value)
        if self.type == tuple[str, ...]:
            return self._labels(value)
        if self.type == float | None and value in (None, "", AUTO):
            return None
        if self.limits:
            return self._number(value, *self.limits)
        return self._text(value)

    def _refusal(self, value: object, wanted: str) -> ZsocError:
        return ZsocError(f"{self.name} must be {wanted}, not {repr(value)[:80]}")

    def _switch(self, value: object) -> bool:
        word = str(value).strip().lower()
        if word not in ("true", "false"):
            raise self._refusal(value, "true or false")
        return word == "true"

    def _labels(self, value: object) -> tuple[str, ...]:
        if value is None:  # ROS reads an empty YAML list as no value.
            return ()
        if not isinstance(value, Iterable) or isinstance(value, Mapping):
            raise self._refusal(value, "a list of labels")
        if not self.is_numbered:
            return clean_negatives(value)
        names = value.split(",") if isinstance(value, str) and value else value
        return tuple(str(name).strip() for name in names)

    def _number(self, value: object, low: float, high: float) -> float:
        number = math.nan
        if isinstance(value, numbers.Real) and not isinstance(value, bool):
            number = float(value)
        elif isinstance(value, str) and re.fullmatch(_NUMBER, value.strip()):
            number = float(value.replace(",", "."))
        if not low <= number <= high or (self.type is int and not number.is_integer()):
            kind = "a whole number" if self.type is int else "a number"
            raise self._refusal(value, f"{kind} from {low:g} to {high:g}")
        return int(number) if self.type is int else number

    def _text(self, value: object) -> str:
        if value is None and self.default == "":
            return ""
        if not isinstance(value, str | os.PathLike):
            raise self._refusal(value, "text (put it in quotes)")
        text = str(value).strip()
        if not self.choices:
            return text
        spellings = {choice.lower(): choice for choice in self.choices}
        if text.lower() not in spellings:
            raise self._refusal(value, "one of " + ", ".join(self.choices))
        return spellings[text.lower()]


# A decimal comma is taken unless it could be a thousands separator, as in 1,000.
_NUMBER = r"(?![1-9]\d{0,2},\d{3}$)[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?"
_URL = r"https?://([^/@\s]+@)?([\w.-]+|\[[\da-fA-F:]+\])(:\d{1,5})?(/\S*)?"


def _setting(
    default: Value,
    description: str,
    *,
    limits: tuple[float, float] | None = None,
    live: bool = False,
    node_only: bool = False,
    is_numbered: bool = False,
) -> Value:
    facts = {"description": description, "limits": limits, "live": live, "node_only": node_only}
    return field(default=default, metadata={**facts, "is_numbered": is_numbered})


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How a `Finder` works. Every value is checked on construction; see docs/settings.md."""

    target: str = _setting("", "The label to look for at start.", live=True)
    negatives: tuple[str, ...] = _setting(
        (), "Look-alikes that `target` is not. Empty: generate them.", live=True
    )
    targets_file: str = _setting(
        "", "A YAML file of targets at start, each with its negatives or examples."
    )

    model: str = _setting(
        "google/siglip-base-patch16-224",
        "The CLIP model: open_clip's `ARCHITECTURE/TAG`, `hf-hub:REPO`, a SigLIP repository, "
        "or a folder.",
    )
    detector: str = _setting(
        "yolo26n.pt",
        "Ultralytics weights by name or path, `hf:REPO` for a transformers detector, `topic` for "
        "another node's boxes, or `none` for the whole image as one box.",
    )
    detector_confidence: float = _setting(
        0.25,
        "The least confidence at which a box is looked at. Lower finds more and costs more crops.",
        limits=(0.001, 1),
    )
    faint_boxes: int = _setting(
        3,
        "How many boxes below `detector_confidence` the guard also looks at, for objects that the "
        "detector never learned. Each costs a crop.",
        limits=(0, 100),
    )
    whole_frame: bool = _setting(
        True,
        "Let the guard accept the whole frame, marked as not localized, when it accepts no box.",
    )
    max_boxes: int = _setting(
        32, "The most boxes looked at in a frame, the most confident first.", limits=(1, 300)
    )
    device: str = _setting(AUTO, "`cpu`, `cuda` or `cuda:N`. `auto` takes CUDA if it is there.")
    runtime: Literal["auto", "torch", "openvino"] = _setting(
        "auto",
        "`auto` is OpenVINO, in int8, on an x86 CPU, and else PyTorch. `torch` on a CPU is the "
        "exact float32 reference.",
    )
    threads: int = _setting(
        0, "The most cores that the networks use. 0: all of them.", limits=(0, 1024)
    )
    track: bool = _setting(
        True,
        "Follow objects between the frames of a camera, video or bag. False embeds every box of "
        "every frame.",
    )
    crop_budget: int = _setting(
        2,
        "With `track`, the crops that a frame may embed. More gives a crowd its verdicts sooner, "
        "and makes those frames slower.",
        limits=(1, 300),
    )

    rule: Rule = _setting("anp_ft", "The paper's decision rule.", live=True)
    alpha: float = _setting(
        0.5, "The adaptive threshold's weight against the fixed one.", limits=(0, 1), live=True
    )
    fixed_threshold: float | None = _setting(
        None,
        "The fixed threshold, a cosine. `auto` takes it from the calibration.",
        limits=(-1, 1),
        live=True,
    )
    template: str = _setting("a photo of a {}", "The prompt; `{}` stands for the label.")
    calibration: str = _setting(
        "",
        "A file from `zsoc calibrate`. Empty: the one in `model_dir`, else the one shipped for "
        "this model and template.",
    )
    guard: bool = _setting(
        True,
        "Let the learned second stage have the last word. False is the paper's decision exactly.",
        live=True,
    )
    min_score: float = _setting(
        0.9,
        "The score at which a box is accepted, by the guard or by examples. Higher trades recall "
        "for precision.",
        limits=(0, 1),
        live=True,
    )
    use_detector_class: bool = _setting(
        True, "Let the detector's own class count as evidence for the guard.", live=True
    )
    max_rate_hz: float = _setting(
        0.0, "The most frames processed a second, by stamp. 0: no cap.", limits=(0, 1000), live=True
    )

    negative_source: Literal["auto", "llm", "lexicon"] = _setting(
        "auto", "Who suggests negatives. `auto` is the LLM if one is set up, else the lexicon."
    )
    negative_count: int = _setting(
        10, "How many negatives are generated.", limits=(1, MAX_NEGATIVES)
    )
    llm_url: str = _setting(
        "",
        "An OpenAI-compatible server, such as `http://localhost:11434/v1`; its key is "
        "`ZSOC_LLM_API_KEY`. Empty: OpenAI if `OPENAI_API_KEY` is set.",
    )
    llm_model: str = _setting("gpt-5.4-mini", "The model that the LLM server is asked for.")
    llm_timeout_s: float = _setting(
        10.0, "One deadline for the LLM's answer, retries included.", limits=(0.1, 600)
    )

    model_dir: str = _setting(
        "", "Where weights and calibrations are kept. Empty: the user's folders."
    )
    cache_dir: str = _setting(
        "", "Where embeddings and the LLM's answers are kept. Empty: the user's cache folder."
    )
    cache_max_mb: int = _setting(
        8000, "The cap on cached embeddings; the oldest go first.", limits=(1, 10_000_000)
    )
    offline: bool = _setting(False, "Never download: a missing model is an error.")

    target_frame: str = _setting(
        "", "The tf frame of positions, such as `map`. Empty: the camera's optical frame."
    )
    depth_scale: float = _setting(
        0.001, "Metres for each unit of 16-bit depth. Float depth is in metres.", limits=(1e-6, 1)
    )
    rectified: bool = _setting(
        False, "The image is rectified already, so `camera_info`'s P applies and not its K and D."
    )
    sync_tolerance_s: float = _setting(
        0.05,
        "How far the stamp of depth, or of another node's boxes, may be from the image's.",
        limits=(0, 10),
    )

    autostart: bool = _setting(True, "Configure and activate at start.", node_only=True)
    watchdog_s: float = _setting(
        120.0,
        "The node exits, to be started again, when one frame takes this long or every frame fails "
        "for this long. 0: never.",
        limits=(0, 86_400),
        node_only=True,
    )
    persist_targets: bool = _setting(
        False,
        "Keep the targets in `cache_dir`, and bring them back when the node starts again.",
        node_only=True,
    )
    image_transport: Literal["raw", "compressed"] = _setting(
        "raw", "`compressed` subscribes to `image/compressed`.", node_only=True
    )
    depth_image_transport: Literal["raw", "compressedDepth"] = _setting(
        "raw", "`compressedDepth` subscribes to `depth/compressedDepth`.", node_only=True
    )
    confirm_frames: int = _setting(
        3,
        "On how many frames in a row `~/find_object` must see an object. Fewer is quicker, and "
        "less sure.",
        limits=(1, 100),
        live=True,
        node_only=True,
    )
    detections_width: int = _setting(
        0,
        "With `detector: topic`, the width of the picture that the boxes are in. 0: the image's.",
        limits=(0, 100_000),
        node_only=True,
    )
    detections_height: int = _setting(
        0, "The height that goes with `detections_width`.", limits=(0, 100_000), node_only=True
    )
    detections_fit: Literal["letterbox", "top_left", "stretch", "crop"] = _setting(
        "letterbox",
        "How the other node fitted the image to that size: padded on both sides, padded at the "
        "right and bottom, stretched, or cut to its middle.",
        node_only=True,
    )
    detections_classes: tuple[str, ...] = _setting(
        (),
        "The other node's class names, in the order of their numbers.",
        node_only=True,
        is_numbered=True,
    )

    def __post_init__(self) -> None:
        for name, declaration in DECLARATIONS.items():
            object.__setattr__(self, name, declaration.check(getattr(self, name)))
        if self.target:
            object.__setattr__(self, "target", clean_label(self.target))
        if self.template.count("{}") != 1:
            raise ZsocError(f"template '{self.template}' must hold {{}} once, for the label")
        if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", self.device):
            raise ZsocError(f"device must be auto, cpu, cuda or cuda:N, not '{self.device}'")
        if self.llm_url and not re.fullmatch(_URL, self.llm_url):
            raise ZsocError("llm_url must start with http:// or https://, and name a server")
        if bool(self.detections_width) != bool(self.detections_height):
            raise ZsocError("detections_width and detections_height go together; set both")
        for name in ("model", "detector"):
            if not getattr(self, name):
                raise ZsocError(f"{name} is empty; its default is {DECLARATIONS[name].default}")


DECLARATIONS = {
    each.name: Declaration(each.name, each.type, each.default, **each.metadata)
    for each in fields(Settings)
}


def changed(settings: Settings, values: Mapping[str, Any]) -> Settings:
    """Return `settings` with `values` in place, naming any that is misspelt."""
    for name in values:
        if name not in DECLARATIONS:
            raise ZsocError(f"there is no setting '{name}'{did_you_mean(str(name), DECLARATIONS)}")
    return replace(settings, **values)
