"""What programs call: Python's names, the commands' flags, the settings and the messages."""

import argparse
import ast
import importlib
import inspect
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
from support.fakes import fake_finder, scene
from support.pinning import check
from support.room import Drive, thing

import zsoc_ros
from zsoc_ros.cli.main import VERBS
from zsoc_ros.ros.tools.evaluation_jobs import DESCRIPTIONS, PARAMETERS
from zsoc_ros.settings import DECLARATIONS

ROOT = Path(__file__).parents[2]
# What docs/python.md lists.
MEMBERS = {
    "Finder": "__init__ settings targets set_target teach_target remove_target clear_targets find "
    "stream recall inventory changes correct",
    "a stream": "update",
    "a target": "label negatives source min_score",
    "a taught target": "label distance min_score",
    "Result": "objects accepted width height stamp_ns revision",
    "an object": "box localized detector_class id decisions label score position size "
    "remembered_id",
    "a box": "x0 y0 x1 y1",
    "a decision": "label accepted reason score min_score similarity similarity_threshold rival",
    "a remembered object": "id label score position size first_seen_ns last_seen_ns present "
    "approach picture gone_at_ns moved_from name room",
    "a recall's list": "maybe complete",
    "a list of changes": "not_seen_again complete",
    "a change": "kind at_ns object before after",
    "an approach pose": "x y yaw",
}
VALUES = {0: [], None: ["one value"], 3: ["three values"], "+": ["one value", "several values"]}
VALUES["*"] = VALUES["+"]
FOR_TESTS_ALONE = ("encoder", "detector", "open_detector")


def member(value):
    if not inspect.ismethod(value):
        kinds = (bool, int, float, str, list, tuple)
        return next((kind.__name__ for kind in kinds if isinstance(value, kind)), "object")
    parameters = inspect.signature(value).parameters.values()
    return {
        "requires": " ".join(each.name for each in parameters if each.default is each.empty),
        "takes": [
            ("keyword " if each.kind is each.KEYWORD_ONLY else f"{number} ")
            + str(each.replace(annotation=each.empty))
            for number, each in enumerate(parameters, start=1)
            if each.name not in FOR_TESTS_ALONE
        ],
    }


def test_python(tmp_path):
    finder, rgb = fake_finder(), scene(("mug", (20, 40, 60, 100)))
    target, stream = finder.set_target("mug", min_score=0.5), finder.stream()
    rgbd = {"depth": np.ones((120, 160)), "camera": [[99, 0, 80], [0, 99, 60], [0, 0, 1]]}
    *_, result = (stream.update(rgb, frame * 10**8, **rgbd) for frame in range(4))
    (seen,) = result.objects
    taught = finder.teach_target("cup", [rgb], distance=0.4, min_score=0.5)
    remembering = fake_finder(memory_file=tmp_path / "memory.db")
    (drive := Drive(remembering.stream()))([thing("mug", 3, 0)], (0, 0, 0))
    (remembered,) = answer = remembering.recall("mug")
    since_ns, approach = drive.stamp_ns, remembered.approach
    seen = replace(seen, remembered_id=remembered.id)
    drive([], (0.5, 0, 0), (1, 0, 0))
    (change,) = changes = remembering.changes(since_ns)
    examples = (
        *(finder, stream, target, taught, result, seen, seen.box, seen.decisions[0]),
        *(remembered, answer, changes, change, approach),
    )
    description = {
        kind: {name: member(getattr(example, name)) for name in names.split()}
        for (kind, names), example in zip(MEMBERS.items(), examples, strict=True)
    }
    exported = [name for name in zsoc_ros.__all__ if getattr(zsoc_ros, name)]
    check("python", description | {"zsoc_ros": exported})


def command(verb):
    parser = argparse.ArgumentParser(add_help=False)
    importlib.import_module(f"zsoc_ros.cli.{verb}").add_arguments(parser)
    own, settings, required = {}, [], []
    for action in parser._actions:
        names = action.option_strings or [action.metavar or action.dest]
        required += names if action.required else []
        if action.dest.startswith("setting_"):
            settings += names
            continue
        facts = ["repeats"] * isinstance(action, argparse._AppendAction)
        facts += VALUES[action.nargs]
        own |= {name: [*facts, *(action.choices or ())] for name in names}
    return {"requires": " ".join(required), "takes": own, "settings": sorted(settings)}


def test_commands():
    check("commands", {verb: command(verb) for verb in VERBS})


def default(value):
    return ",".join(value) if isinstance(value, tuple) else value


def setting(declaration):
    kind = getattr(declaration.type, "__name__", str(declaration.type))
    facts = {
        "type": "str" if declaration.choices else kind,
        "default": default(declaration.default),
    }
    if declaration.choices:
        facts["choices"] = list(declaration.choices)
    if declaration.limits:
        facts["range"] = "{:g} to {:g}".format(*declaration.limits)
    return facts | ({"live": True} if declaration.live else {})


def test_settings():
    description = {name: setting(declaration) for name, declaration in DECLARATIONS.items()}
    check("settings", description)
    check("evaluation_node", {name: default(PARAMETERS[name][0]) for name in DESCRIPTIONS})


def test_messages():
    # As one text: ROS refuses a peer whose type has so much as one more field.
    description = {}
    for kind in ("msg", "srv", "action"):
        for path in ROOT.glob(f"{kind}/*.{kind}"):
            lines = re.sub("#.*", "", path.read_text()).splitlines()
            words = [" ".join(line.split()) for line in lines]
            description[f"{kind}/{path.stem}"] = "".join(f"{line}\n" for line in words if line)
    check("messages", description)


def launch_arguments(path):
    """Read from the source, since the wheels of ROS have no launch. Settings come on top."""
    return sorted(
        key.value
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Dict)
        for key in node.value.keys
        if isinstance(key, ast.Constant)
    )


def test_installed_files():
    launch_files = {path.name: launch_arguments(path) for path in ROOT.glob("launch/*.py")}
    launch_files["all of them"] = launch_arguments(ROOT / "zsoc_ros/ros/launching.py")
    description = {
        folder: sorted(path.name for path in (ROOT / folder).iterdir() if path.is_file())
        for folder in ("scripts", "config")
    }
    check("files", description | {"launch": launch_files})
