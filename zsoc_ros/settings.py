"""Every setting, declared once. ROS parameters, flags and the docs' table are made from this."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, TypeVar

from zsoc_ros.core.declarations import AUTO, Declaration
from zsoc_ros.core.errors import ZsocError, did_you_mean
from zsoc_ros.core.labels import MAX_NEGATIVES, clean_label
from zsoc_ros.core.rules import Rule

Value = TypeVar("Value")
_URL = r"https?://([^/@\s]+@)?([\w.-]+|\[[\da-fA-F:]+\])(:\d{1,5})?(/\S*)?"
MAX_CAMERAS = 16
DEFAULT_MODEL, EARLIER_MODEL = "google/siglip2-base-patch16-224", "google/siglip-base-patch16-224"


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


def _camera_names(given: tuple[str, ...]) -> tuple[str, ...]:
    # A launch argument is text, which may be written as a list.
    names = tuple(filter(None, (name.strip("[]'\" ") for name in given)))
    if len(names) > MAX_CAMERAS:
        raise ZsocError(f"cameras has {len(names)} names; give at most {MAX_CAMERAS}")
    for name in names:
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,59}", name):
            raise ZsocError(
                f"cameras takes names such as front_left, not {name[:80]!r}: a letter, then up to "
                "59 letters, digits or underscores; remap NAME/image to the camera's topic"
            )
        if names.count(name) > 1:
            raise ZsocError(f"cameras has '{name}' twice; give each camera a name of its own")
    return names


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
        AUTO,
        "The CLIP model: open_clip's `ARCHITECTURE/TAG`, `hf-hub:REPO`, a SigLIP repository, "
        f"or a folder. `auto` is `{DEFAULT_MODEL}`, but stays with `{EARLIER_MODEL}` for what "
        "you made with that.",
    )
    detector: str = _setting(
        "yolo26n.pt",
        "Ultralytics weights by name or path, `hf:REPO` for a transformers detector, `topic` for "
        "another node's boxes, or `none` for the whole image as one box.",
    )
    open_detector: str = _setting(
        AUTO,
        "An OWL-ViT or OWLv2 by name or path, or `none`. It proposes boxes for the labels that "
        "`detector` does not know. `auto` is `google/owlvit-base-patch32`, but `none` with "
        "`detector: none` or `topic`.",
    )
    detector_confidence: float = _setting(
        0.25,
        "The least confidence at which a box is looked at. Lower finds more and costs more crops.",
        limits=(0.001, 1),
    )
    faint_boxes: int = _setting(
        3,
        "How many boxes below `detector_confidence` are also looked at, for objects that the "
        "detector never learned. Each costs a crop.",
        limits=(0, 100),
    )
    whole_frame: bool | None = _setting(
        None,
        "Let the whole frame be accepted, marked as not localized, when no box is. "
        "`auto` does, but keeps it off `~/accepted`, where it would pass for a box; `true` "
        "publishes it there too.",
    )
    max_boxes: int = _setting(
        32, "The most boxes looked at in a frame, the most confident first.", limits=(1, 300)
    )
    image_rotation: Literal["auto", "0", "90", "180", "270"] = _setting(
        "auto",
        "How many degrees clockwise the picture must turn to be upright. `auto` takes that from "
        "tf. Results stay in the picture's own pixels.",
    )
    device: str = _setting(
        AUTO, "`cpu`, `cuda` or `cuda:N`. `auto` takes a GPU that the installed PyTorch can drive."
    )
    half_precision: bool = _setting(
        True, "On a GPU, run the networks in float16. False is for a model that overflows in it."
    )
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
    gpu_crop_budget: int = _setting(
        16, "Takes the place of `crop_budget` on a GPU, unless you change that.", limits=(1, 300)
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
        "this model and template, else an estimate.",
    )
    guard: bool = _setting(
        True,
        "Let the learned second stage have the last word. False is the paper's decision exactly.",
        live=True,
    )
    min_score: float = _setting(
        0.9,
        "The score at which a box is accepted. Higher gives fewer false finds, and more misses.",
        limits=(0, 1),
        live=True,
    )
    use_detector_class: bool = _setting(
        True, "Let the detector's own class count as evidence for or against a label.", live=True
    )
    max_rate_hz: float = _setting(
        0.0, "The most frames processed a second, by stamp. 0: no cap.", limits=(0, 1000), live=True
    )

    negative_source: Literal["auto", "llm", "lexicon"] = _setting(
        "auto",
        "Who suggests negatives. `auto` is the lexicon, mixed with the LLM if `llm_url` is set. "
        "`llm` without `llm_url` sends each label to OpenAI, with `OPENAI_API_KEY`.",
    )
    negative_count: int = _setting(
        10, "How many negatives are generated.", limits=(1, MAX_NEGATIVES)
    )
    llm_url: str = _setting(
        "",
        "An OpenAI-compatible server, such as `http://localhost:11434/v1`; its key is "
        "`ZSOC_LLM_API_KEY`. Empty: no LLM, unless `negative_source` is `llm`.",
    )
    llm_model: str = _setting("gpt-5.4-mini", "The model that the LLM server is asked for.")
    llm_timeout_s: float = _setting(
        10.0,
        "How long a request waits for the LLM before the lexicon stands in.",
        limits=(0.1, 600),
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
        0.001,
        "Metres for each unit of integer depth, and of float depth that is too large to be in "
        "metres.",
        limits=(1e-6, 1),
    )
    rectified: bool = _setting(
        False,
        "The image is rectified already, so `camera_info`'s P applies and not its K and D. A topic "
        "named like `image_rect` counts as rectified anyway.",
    )
    sync_tolerance_s: float = _setting(
        0.05,
        "How far the stamp of depth, or of another node's boxes, may be from the image's.",
        limits=(0, 10),
    )
    robot_radius_m: float = _setting(
        0.35,
        "The circle that the robot needs to turn on the spot. No approach pose is nearer than this "
        "to anything that is not known to be free.",
        limits=(0.01, 5),
    )
    rooms_file: str = _setting(
        "",
        "A YAML file with each room's name and its polygon in `target_frame`. It is read again "
        "when it changes. Empty: those that were drawn for `memory_file`, if any.",
    )

    memory_file: str = _setting(
        "",
        "Keep what is seen in this file, pictures included, to be asked about later. Needs depth "
        "and a `target_frame`. With it the node looks even when it has no target.",
    )
    memory_max_mb: int = _setting(
        0,
        "Sets the cap that is stored in `memory_file`, but never under what it holds. 0 keeps the "
        "file's own, which is 1000 for a new one.",
        limits=(0, 1_000_000),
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
    console_port: int = _setting(
        0,
        "Serve the web console and the MCP tools on this port. 0: off.",
        limits=(0, 65_535),
        node_only=True,
    )
    console_host: str = _setting(
        "127.0.0.1",
        "The address that the console listens on. Any other opens it to the network, unencrypted.",
        node_only=True,
    )
    console_drives: bool = _setting(
        False,
        "Let the console and the MCP tools send the robot to an object, through `search_node`.",
        node_only=True,
    )
    cameras: tuple[str, ...] = _setting(
        (),
        "The names of several cameras. Each has its inputs under `NAME/` and its outputs under "
        "`~/NAME/`. Empty: one camera, without a prefix.",
        node_only=True,
        is_numbered=True,
    )
    image_transport: Literal["raw", "compressed", "ffmpeg", "foxglove", "theora", "zstd"] = (
        _setting("raw", "`compressed` subscribes to `image/compressed`, and so on.", node_only=True)
    )
    depth_image_transport: Literal["raw", "compressedDepth", "compressed", "zstd"] = _setting(
        "raw", "`compressedDepth` subscribes to `depth/compressedDepth`, and so on.", node_only=True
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
        object.__setattr__(self, "cameras", _camera_names(self.cameras))
        if self.model.lower() == AUTO:
            object.__setattr__(self, "model", AUTO)
        if self.open_detector.lower() in (AUTO, "none"):
            object.__setattr__(self, "open_detector", self.open_detector.lower())
        if self.template.count("{}") != 1:
            raise ZsocError(f"template '{self.template}' must hold {{}} once, for the label")
        if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", self.device):
            raise ZsocError(f"device must be auto, cpu, cuda or cuda:N, not '{self.device}'")
        if self.llm_url and not re.fullmatch(_URL, self.llm_url):
            raise ZsocError("llm_url must start with http:// or https://, and name a server")
        if bool(self.detections_width) != bool(self.detections_height):
            raise ZsocError("detections_width and detections_height go together; set both")
        for name in ("model", "detector", "open_detector", "console_host"):
            if not getattr(self, name):
                raise ZsocError(f"{name} is empty; its default is {DECLARATIONS[name].default}")


DECLARATIONS = {
    each.name: Declaration(each.name, each.type, each.default, **each.metadata)
    for each in fields(Settings)
}
MEMORY_SETTINGS = ("memory_file", "memory_max_mb")
CAMERA_SETTINGS = (
    *("image_rotation", "image_transport", "rectified"),
    *("depth_image_transport", "depth_scale", "sync_tolerance_s"),
    *("detections_width", "detections_height", "detections_fit"),
)
"""One of `cameras` may have its own value of these, as NAME.SETTING."""


def changed(settings: Settings, values: Mapping[str, Any]) -> Settings:
    """Return `settings` with `values` in place, naming any that is misspelt."""
    for name in values:
        if name not in DECLARATIONS:
            raise ZsocError(f"there is no setting '{name}'{did_you_mean(str(name), DECLARATIONS)}")
    return replace(settings, **values)


def takes_boxes_from_topic(settings: Settings) -> bool:
    return settings.detector.lower() == "topic"


def publishes_whole_frame(settings: Settings) -> bool:
    """A detection has no mark for it, so it is published only if asked for, or if it is all."""
    has_boxes = settings.detector.lower() != "none" or settings.open_detector not in (AUTO, "none")
    return bool(settings.whole_frame) or not has_boxes


def quarter_turns(settings: Settings, by_tf: int = 0) -> int:
    """Return `image_rotation` as a `Frame` takes it."""
    return by_tf if settings.image_rotation == AUTO else -int(settings.image_rotation) // 90 % 4


def without_targets(settings: Settings) -> Settings:
    return replace(settings, target="", negatives=(), targets_file="")
