from pathlib import Path

import pytest

from zsoc_ros import Settings, ZsocError
from zsoc_ros.core.targets import TargetRequest
from zsoc_ros.settings import changed
from zsoc_ros.sources.user_files import read_parameters, read_targets

TARGETS = """\
format_version: 1
targets:
  - label: mug
    negatives: [wine glass, bowl]
    min_score: 0.8
  - no
"""


def saved(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "typed.yaml"
    path.write_bytes(text.encode(encoding))
    return path


def test_the_shipped_parameter_file_holds_the_defaults():
    values = read_parameters(Path(__file__).parents[2] / "config" / "zsoc.yaml")
    assert len(values) > 5
    assert changed(Settings(), values) == Settings()


def test_the_nodes_own_section_wins_and_other_nodes_are_left_out(tmp_path, caplog):
    text = """
robot: {zsoc: {ros__parameters: {alpha: 0.1, use_sim_time: true}}}
/**: {ros__parameters: {alpha: 0.9, rule: mnp}}
camera: {ros__parameters: {fps: 30}}
"""
    assert read_parameters(saved(tmp_path, text)) == {"alpha": "0.1", "rule": "mnp"}
    assert "own alpha is taken here, but ROS may let the later wildcard win" in caplog.text


def test_the_settings_of_single_cameras_are_left_to_the_node(tmp_path, caplog):
    values = "cameras: [a, b], a.rectified: true, b: {image_rotation: 90}"
    assert read_parameters(parameter_file(tmp_path, {"zsoc": values})) == {"cameras": ["a", "b"]}
    assert "ignoring a.rectified, b" in caplog.text


def parameter_file(tmp_path, sections):
    lines = (f"{name}:\n  ros__parameters: {{{values}}}\n" for name, values in sections.items())
    return saved(tmp_path, "".join(lines))


@pytest.mark.parametrize(
    "sections",
    [
        {"finder": "alpha: 0.1, rule: mnp"},
        {"/**": "rule: mnp", "finder": "alpha: 0.1, use_sim_time: true"},
        {"camera": "device: /dev/video0", "/robot/finder": "alpha: 0.1, rule: mnp"},
        {"/**": "alpha: 0.9", "/robot/**": "rule: mnp", "/robot/zsoc": "alpha: 0.1"},
        {"/**/zsoc": "rule: mnp", "/*/zsoc": "rule: mnp", "/a/zsoc": "alpha: 0.1"},
        {"/camera/**": "fps: 30", "zsoc": "alpha: 0.1", "/zsoc": "rule: mnp"},
    ],
    ids=" ".join,
)
def test_every_section_that_ros_would_give_the_node_is_read(tmp_path, sections):
    assert read_parameters(parameter_file(tmp_path, sections)) == {"alpha": "0.1", "rule": "mnp"}


@pytest.mark.parametrize(
    "names", ["/a/** /b/**", "/a/zsoc /b/zsoc", "/a/zsoc /b/**", "/a/* /b/*", "/front /rear"]
)
def test_two_robots_sections_are_never_merged(tmp_path, names):
    sections = dict(zip(names.split(), ("alpha: 0.1", "rule: mnp"), strict=True))
    with pytest.raises(ZsocError, match="sets up several nodes") as refusal:
        read_parameters(parameter_file(tmp_path, sections))
    assert names.replace(" ", ", ") in str(refusal.value)


def test_settings_that_are_left_out_are_named(tmp_path, caplog):
    path = parameter_file(tmp_path, {"zsoc": "alpha: 0.1", "rear": "alpha: 0.2"})
    assert read_parameters(path) == {"alpha": "0.1"}
    assert caplog.messages == [f"{path}: reading /zsoc, and not /rear"]


@pytest.mark.parametrize(
    "text",
    [
        "/**:\n  ros__parameters:\n    rule: mnp\n  alpha: 0.1\n",
        "/**:\n  ros__parameters:\n    rule: mnp\nalpha: 0.1\n",
        "/**:\n  ros__parameters:\n  alpha: 0.1\n",
        "/**:\n  ros__parameters:\n    rule: mnp\nzsoc:\n  ros_parameters:\n    alpha: 0.1\n",
    ],
)
def test_a_key_outside_ros_parameters_is_refused(tmp_path, text):
    with pytest.raises(ZsocError, match=r"'alpha'.* is not under ros__parameters"):
        read_parameters(saved(tmp_path, text))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (TARGETS, "utf-8"),
        (TARGETS.replace("\n", "\r\n\r\n"), "utf-8-sig"),
        (TARGETS, "utf-16"),
        (TARGETS.replace("0.8", "0,8").replace("label", "Label"), "utf-8"),
        (TARGETS.replace("[wine glass, bowl]", "wine glass; bowl"), "utf-8"),
    ],
)
def test_a_targets_file_as_people_save_it(tmp_path, text, encoding):
    expected = [TargetRequest("mug", ("wine glass", "bowl"), 0.8), TargetRequest("no")]
    assert read_targets(saved(tmp_path, text, encoding)) == expected


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("min_score", "minscore", "target 1: 'minscore' .* 'min_score'"),
        ("0.8", "80", "target 1: min_score must be"),
        ("version: 1", "version: 3", "upgrade"),
        ("    min_score", "\tmin_score", "line 5 has a tab"),
        ("version: 1", "version:\xa01", "line 1 has a no-break space"),
        ("bowl]", "bowl", "line 5"),
        ("min_score: 0.8", "label: cup", "'label' is there twice"),
        ("targets:", "labels:", "needs 'targets:'"),
    ],
)
def test_a_faulty_targets_file_is_refused_with_the_place(tmp_path, old, new, cause):
    with pytest.raises(ZsocError, match=cause):
        read_targets(saved(tmp_path, TARGETS.replace(old, new)))
