"""Holds a description of the interface against the record of it. docs/compatibility.md has more.

In a description, a mapping may gain keys and a list may gain items. Anything else must stay.
Gains are appended to the record as one more YAML document, so no line of it ever changes.
"""

import os
from functools import reduce
from pathlib import Path

import yaml

RECORDS = Path(__file__).parents[1] / "compatibility" / "interface"
RECORD_COMMAND = (
    "RECORD_INTERFACE=1 ./run python -m pytest test/compatibility test/cli/test_speed.py"
)
_JSON_TYPES = {bool: "boolean", int: "number", float: "number", str: "string", list: "list"}


def recorded(name):
    path = RECORDS / f"{name}.yaml"
    return reduce(_joined, yaml.safe_load_all(path.read_text()), {}) if path.exists() else {}


def _joined(old, new):
    if isinstance(old, dict):
        return old | {key: _joined(old[key], it) if key in old else it for key, it in new.items()}
    return old + new


def _gains(new, old):
    if isinstance(old, dict):
        changed = {key: it for key, it in new.items() if list(missing({key: it}, old))}
        return {key: _gains(it, old[key]) if key in old else it for key, it in changed.items()}
    return [item for item in new if item not in old]


def missing(wanted, present, place=""):
    """Name each part of `wanted` that `present` lacks, or has otherwise."""
    if isinstance(wanted, dict) and isinstance(present, dict):
        for key, value in wanted.items():
            if key in present:
                yield from missing(value, present[key], f"{place}{key}: ")
            else:
                yield f"{place}{key}"
    elif isinstance(wanted, list) and isinstance(present, list):
        yield from (f"{place}{item}" for item in wanted if item not in present)
    elif wanted != present:
        yield f"{place}{wanted!r}, which is now {present!r}"


def check(name, description):
    record = recorded(name)
    lost = list(missing(record, description))
    assert not lost, "\n  ".join([f"This breaks the promise in {name}.yaml:", *lost])
    added = list(missing(description, record))
    if added and os.environ.get("RECORD_INTERFACE"):
        layout = {"default_flow_style": False, "explicit_start": True, "width": 96}
        with (RECORDS / f"{name}.yaml").open("a") as file:
            yaml.dump(_gains(description, record), file, _Dumper, **layout)
    else:
        assert not added, "\n  ".join([f"To make these public, run {RECORD_COMMAND}", *added])


def check_json(name, *documents):
    check(f"json/{name}", json_shape(*documents))


def json_shape(*documents):
    """Map each key's path to the types that it has in `documents`, null aside."""
    shape = {}

    def visit(value, path):
        types = shape.setdefault(path, set())
        if isinstance(value, dict):
            types.add("object")
            # These keys are the names of whatever is installed.
            for key in () if path.endswith("versions") else value:
                visit(value[key], f"{path}.{key}")
        elif value is not None:
            types.add(_JSON_TYPES[type(value)])
            for item in value if isinstance(value, list) else ():
                visit(item, f"{path}[]")

    for document in documents:
        visit(document, "")
    return {path.lstrip("."): sorted(types) for path, types in shape.items() if path}


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, _data):
        return True

    def represent_sequence(self, tag, sequence, flow_style=None):
        return super().represent_sequence(tag, sequence, flow_style=True)

    def represent_scalar(self, tag, value, style=None):
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)
