"""Holds a description of the interface against the record of it. docs/compatibility.md has more.

In a description, a mapping may gain keys and a list may gain items. Anything else must stay.
"""

import os
from pathlib import Path

import yaml

RECORDS = Path(__file__).parents[1] / "compatibility" / "interface"
RECORD_COMMAND = (
    "RECORD_INTERFACE=1 ./run python -m pytest test/compatibility test/cli/test_speed.py"
)
_JSON_TYPES = {bool: "boolean", int: "number", float: "number", str: "string", list: "list"}


def recorded(name):
    path = RECORDS / f"{name}.yaml"
    return yaml.safe_load(path.read_text()) if path.exists() else {}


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
        text = yaml.dump(description, Dumper=_Dumper, default_flow_style=False, width=96)
        (RECORDS / f"{name}.yaml").write_text(text)
    else:
        assert not added, "\n  ".join([f"To make these public, run {RECORD_COMMAND}", *added])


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
