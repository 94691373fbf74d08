"""Reads YAML that users supply, within limits: a few lines of aliases can stand for gigabytes."""

from pathlib import Path
from typing import Any

import yaml

from zsoc_ros.core.errors import ZsocError
from zsoc_ros.files import read_text

MAX_YAML_BYTES = 4_000_000
MAX_DEPTH = 50
MAX_VALUES = 200_000
_QUICK_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def load_yaml(path: Path, loader: Any) -> Any:
    text = read_text(path, max_bytes=MAX_YAML_BYTES)
    try:
        _check_extent(text, path)
        return yaml.load(text, Loader=loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise ZsocError(f"{path}{line} is not valid YAML: {error.problem}") from error
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise ZsocError(f"{path} is not YAML text; is it the right file?") from error


def _check_extent(text: str, path: Path) -> None:
    """Measure the document as if its aliases were written out, without building it."""
    values = characters = 0
    anchored: dict[str | None, tuple[int, int]] = {}
    unclosed: list[tuple[str | None, int, int]] = []
    for event in yaml.parse(text, Loader=_QUICK_LOADER):
        added = 0, 0
        if isinstance(event, yaml.CollectionStartEvent):
            unclosed.append((event.anchor, values, characters))
            # Until it closes, an alias to it would hold itself.
            anchored[event.anchor], added = (MAX_VALUES + 1, 0), (1, 0)
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, values_before, characters_before = unclosed.pop()
            anchored[anchor] = values - values_before, characters - characters_before
        elif isinstance(event, yaml.ScalarEvent):
            anchored[event.anchor] = added = 1, len(event.value)
        elif isinstance(event, yaml.AliasEvent):
            added = anchored.get(event.anchor, added)
        values, characters = values + added[0], characters + added[1]
        if len(unclosed) > MAX_DEPTH:
            raise ZsocError(f"{path} is nested over {MAX_DEPTH} deep; is it the right file?")
        if values > MAX_VALUES or characters > MAX_YAML_BYTES:
            raise ZsocError(
                f"{path} is over {MAX_VALUES:,} values or {MAX_YAML_BYTES // 1_000_000} MB with "
                "its aliases written out; is it the right file?"
            )
