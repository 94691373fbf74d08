"""The YAML files that people type: the node's parameter file, and a targets file."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from zsoc_ros.core.errors import ZsocError, did_you_mean
from zsoc_ros.core.targets import MAX_TARGETS, AnyRequest, ExampleRequest, TargetRequest
from zsoc_ros.files import check_format_version, load_yaml
from zsoc_ros.settings import DECLARATIONS
from zsoc_ros.sources.pictures import read_examples

TARGETS_FORMAT_VERSION = 1
MAX_PICTURES_IN_A_FILE = 400
ROS_OWN_PARAMETERS = ("use_sim_time", "qos_overrides", "start_type_description_service")
_TARGET_KEYS = ("label", "negatives", "min_score", "examples", "distance")
_DISTANCE = replace(DECLARATIONS["min_score"], name="distance", limits=(0, 2))


class _TextLoader(yaml.BaseLoader):
    """Leaves every value as text, so that the label `no` is not false, and refuses repeats."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping = {}
        for key_node, value_node in node.value:
            key = str(self.construct_object(key_node, deep=True)).strip().lower()
            if key in mapping:
                raise yaml.MarkedYAMLError(
                    problem=f"'{key}' is there twice", problem_mark=key_node.start_mark
                )
            is_null = value_node.value in ("", "~", "null") and not value_node.style
            mapping[key] = None if is_null else self.construct_object(value_node, deep=True)
        return mapping


def read_parameters(path: Path) -> dict[str, Any]:
    """Return the values in the node's parameter file, or in a flat file of settings."""
    document = load_yaml(path, _TextLoader) or {}
    if not isinstance(document, dict):
        raise ZsocError(f"{path} is not a parameter file: it should hold 'name: value' lines")
    sections = dict(_sections(document, ""))
    # As in ROS, a node's own section wins over a wildcard.
    chosen = [name for end in ("*", "/zsoc") for name in sections if name.endswith(end)]
    if (len(sections) > 1 and not chosen) or sum(name.endswith("/zsoc") for name in chosen) > 1:
        raise ZsocError(f"{path} sets up several nodes ({', '.join(sections)}); keep only one")
    values: dict[str, Any] = {} if sections else document
    for name in chosen or sections:
        if not isinstance(sections[name], dict):
            raise ZsocError(f"{path}: ros__parameters of {name} should hold 'name: value' lines")
        values |= sections[name]
    return {
        name: value for name, value in values.items() if not name.startswith(ROS_OWN_PARAMETERS)
    }


def read_targets(path: Path) -> list[AnyRequest]:
    document = load_yaml(path, _TextLoader)
    if not isinstance(document, dict) or not isinstance(document.get("targets"), list):
        raise ZsocError(f"{path} needs 'targets:', followed by lines such as '- label: mug'")
    version = str(document.setdefault("format_version", TARGETS_FORMAT_VERSION))
    document["format_version"] = int(version) if version.isdecimal() and len(version) < 9 else None
    check_format_version(document, path, newest=TARGETS_FORMAT_VERSION)
    _refuse_unknown_keys(document, ("format_version", "targets"), str(path))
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
            return TargetRequest.checked(label, negatives, min_score)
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


def _sections(tree: dict[str, Any], name: str) -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if key == "ros__parameters":
            yield name, value or {}
        elif isinstance(value, dict):
            yield from _sections(value, f"{name}/{key.strip('/')}")
