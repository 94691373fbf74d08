"""The YAML files that people type: the node's parameter file, and a targets file."""

import logging
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from zsoc_ros.core.errors import ZsocError, did_you_mean
from zsoc_ros.core.targets import MAX_TARGETS, AnyRequest, ExampleRequest, TargetRequest
from zsoc_ros.settings import CAMERA_SETTINGS, DECLARATIONS, Settings
from zsoc_ros.sources.pictures import read_examples
from zsoc_ros.support.files import TextLoader, load_yaml, pop_typed_version

TARGETS_FORMAT_VERSION = 2
MAX_PICTURES_IN_A_FILE = 400
ROS_OWN_PARAMETERS = ("use_sim_time", "qos_overrides", "start_type_description_service")
_NODE_NAME = "zsoc"
_WILDCARDS = ("*", "**")
# Other packages have parameters of these names too, so they do not tell whose a section is.
_COMMON_NAMES = {
    "autostart", "cameras", "device", "image_transport", "model", "target_frame", "threads",
}  # fmt: skip
_TARGET_KEYS = ("label", "negatives", "min_score", "examples", "distance")
_DISTANCE = replace(DECLARATIONS["min_score"], name="distance", limits=(0, 2))

Sections = dict[str, dict[str, Any]]
"""The parameters under each node's full name, which may have wildcards."""

log = logging.getLogger(__name__)


class _AnyCaseLoader(TextLoader):
    def construct_key(self, node: yaml.ScalarNode) -> str:
        return super().construct_key(node).strip().lower()


def read_parameters(path: Path) -> dict[str, Any]:
    """Return the values in the node's parameter file, or in a flat file of settings."""
    document = load_yaml(path, _AnyCaseLoader) or {}
    if not isinstance(document, dict):
        raise ZsocError(f"{path} is not a parameter file: it should hold 'name: value' lines")
    if not any(key == "ros__parameters" for _, key, _ in _leaves(document, "")):
        return _shared_settings(document)
    sections = _sections(document, path)
    node = _our_node(sections, path)
    names = [name for name in sections if _matches(name, node)]
    if others := [name for name in sections if name not in names]:
        has_settings = any(sections[name].keys() & DECLARATIONS.keys() for name in others)
        level = logging.WARNING if has_settings else logging.INFO
        log.log(level, "%s: reading %s, and not %s", path, ", ".join(names), ", ".join(others))
    in_order = {key: value for name in names for key, value in sections[name].items()}
    names.sort(key=lambda name: not name.endswith("*"))
    values = {key: value for name in names for key, value in sections[name].items()}
    if disputed := [key for key in values if values[key] != in_order[key]]:
        log.warning(
            "%s: the node's own %s is taken here, but ROS may let the later wildcard win; move "
            "the wildcard's section to the top",
            path,
            ", ".join(disputed),
        )
    return values


def _leaves(tree: dict[str, Any], name: str) -> Iterator[tuple[str, str, Any]]:
    """Yield each block of parameters and each value outside one, after the name above it."""
    for key, value in tree.items():
        if key != "ros__parameters" and isinstance(value, dict):
            yield from _leaves(value, f"{name}/{key.strip('/')}")
        else:
            yield name, key, value


def _sections(document: dict[str, Any], path: Path) -> Sections:
    sections: Sections = {}
    for name, key, value in _leaves(document, ""):
        if key == "ros__parameters":
            if not isinstance(value, dict | None):
                raise ZsocError(f"{path}: {key} of {name} should hold 'name: value' lines")
            sections.setdefault(name or "/**", {}).update(_shared_settings(value or {}))
        elif value is not None:
            place = f" of {name}" if name else ""
            raise ZsocError(
                f"{path}: '{key}'{place} is not under ros__parameters; indent it further than "
                "that line, which has two underscores"
            )
    return sections


def _shared_settings(values: dict[str, Any]) -> dict[str, Any]:
    """Leave out ROS's own parameters, and those of one of the node's cameras."""
    ours = {key: value for key, value in values.items() if not key.startswith(ROS_OWN_PARAMETERS)}
    if of_cameras := [key for key, value in ours.items() if _is_of_a_camera(key, value)]:
        log.warning(
            "Only the node takes settings for one camera; ignoring %s", ", ".join(of_cameras)
        )
    return {key: value for key, value in ours.items() if key not in of_cameras}


def _is_of_a_camera(key: str, value: object) -> bool:
    names = value if isinstance(value, dict) else [key.partition(".")[2]]
    return key not in DECLARATIONS and bool(names) and all(it in CAMERA_SETTINGS for it in names)


def _our_node(sections: Sections, path: Path) -> str:
    """Return the full name of the one node that the file gives our settings to."""
    is_renamed = not any(name.endswith(f"/{_NODE_NAME}") for name in sections)
    ours = []
    for name, values in sections.items():
        known = values.keys() & DECLARATIONS.keys()
        could_be_ours = name.endswith("*") or (is_renamed and known - _COMMON_NAMES)
        is_named = name.endswith(f"/{_NODE_NAME}") or len(sections) == 1
        if is_named or (could_be_ours and 2 * len(known) > len(values)):
            ours.append(name)
    ours = ours or [name for name in sections if name.endswith("*")] or list(sections)
    paths = [name.split("/") for name in ours]
    namespace = max(
        ([part for part in parts[:-1] if part != "**"] for parts in paths),
        key=lambda parts: (len(parts), -parts.count("*")),
    )
    leaf = next((parts[-1] for parts in paths if parts[-1] not in _WILDCARDS), _NODE_NAME)
    node = "/".join([*namespace, leaf])
    if not all(_matches(name, node) for name in ours):
        raise ZsocError(f"{path} sets up several nodes ({', '.join(ours)}); keep only one")
    return node


def _matches(pattern: str, node: str) -> bool:
    """As in ROS, * stands for one part of a name, and ** for any number."""
    wildcards = {"*": "/[^/]+", "**": "(/[^/]+)*"}
    parts = (wildcards.get(part, f"/{re.escape(part)}") for part in pattern.split("/")[1:])
    return bool(re.fullmatch("".join(parts), node))


def _targets_document(path: Path) -> dict[str, Any]:
    document = load_yaml(path, _AnyCaseLoader)
    if not isinstance(document, dict) or not isinstance(document.get("targets"), list):
        raise ZsocError(f"{path} needs 'targets:', followed by lines such as '- label: mug'")
    document["format_version"] = pop_typed_version(document, path, newest=TARGETS_FORMAT_VERSION)
    _refuse_unknown_keys(document, ("format_version", "model", "targets"), str(path))
    if not isinstance(document.get("model"), str | None):
        raise ZsocError(f"{path}: model should be one name, that of the distances' model")
    return document


def model_of_distances(settings: Settings) -> str | None:
    """Return the model that the distances in `targets_file` are for; nothing if there are none.

    None stands for distances in the first format, which did not say.
    """
    # Whoever reads the targets names a fault.
    with suppress(ZsocError):
        if settings.targets_file:
            document = _targets_document(Path(settings.targets_file).expanduser())
            entries = (entry for entry in document["targets"] if isinstance(entry, dict))
            if any(_DISTANCE.check(entry.get("distance") or 0) for entry in entries):
                return document.get("model") or (None if document["format_version"] == 1 else "")
    return ""


def read_targets(path: Path) -> list[AnyRequest]:
    document = _targets_document(path)
    if (count := len(document["targets"])) > MAX_TARGETS:
        raise ZsocError(f"{path} has {count} targets; keep at most {MAX_TARGETS}")
    requests, picture_count = [], 0
    for number, entry in enumerate(document["targets"], start=1):
        requests.append(request := _request(entry, f"{path}, target {number}", path.parent))
        picture_count += len(request.pictures) if isinstance(request, ExampleRequest) else 0
        if picture_count > MAX_PICTURES_IN_A_FILE:
            raise ZsocError(f"{path} names over {MAX_PICTURES_IN_A_FILE} examples; keep fewer")
    return requests


def _request(entry: object, place: str, folder: Path) -> AnyRequest:
    fields: dict[str, Any] = entry if isinstance(entry, dict) else {"label": entry}
    _refuse_unknown_keys(fields, _TARGET_KEYS, place)
    try:
        label = fields.get("label") or ""
        negatives = DECLARATIONS["negatives"].check(fields.get("negatives"))
        min_score = DECLARATIONS["min_score"].check(fields.get("min_score") or 0)
        distance = _DISTANCE.check(fields.get("distance") or 0)
        if "examples" not in fields:
            if distance:
                raise ZsocError("distance goes with examples; add them, or take it out")
            return replace(TargetRequest.checked(label, negatives, min_score), is_stored=True)
        if negatives:
            raise ZsocError("a target with examples takes no negatives; take them out")
        return read_examples(label, _paths(fields["examples"], folder), distance, min_score)
    except ZsocError as error:
        raise ZsocError(f"{place}: {error}") from error


def _paths(value: object, folder: Path) -> list[Path]:
    names = value if isinstance(value, list) else [value]
    if not all(isinstance(name, str) and name.strip() for name in names):
        raise ZsocError("examples must be a list of pictures, or their folder")
    paths = [Path(str(name).strip()) for name in names]
    return [folder / (path.expanduser() if path.parts[:1] == ("~",) else path) for path in paths]


def _refuse_unknown_keys(fields: dict[str, Any], known: tuple[str, ...], place: str) -> None:
    for key in fields:
        if key not in known:
            raise ZsocError(f"{place}: '{key}' is not a known key{did_you_mean(key, known)}")
