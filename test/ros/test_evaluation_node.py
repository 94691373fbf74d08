import json
import os
import signal
import subprocess
import sys
import uuid
from contextlib import contextmanager

import pytest
from PIL import Image
from rclpy.qos import DurabilityPolicy, QoSProfile
from support.bags import filmed, moving_mug, write_bag
from support.class_folders import PaintEncoder, class_folders, use_encoder
from support.clusters import clouds, save_clouds
from support.evaluations import use_fake_models
from support.fakes import scene
from support.nodes import PATIENCE_S, ROOT, client_node, wait_until
from zsoc_ros.msg import Progress


@contextmanager
def evaluating(tmp_path, **parameters):
    """Yield the process, which waits for the file `go`, once its progress is being collected."""
    namespace, messages = f"/t{uuid.uuid4().hex[:8]}", []
    parameters = {"cache_dir": tmp_path / "cache", "negative_source": "dataset", **parameters}
    command = [sys.executable, ROOT / "test/support/fake_evaluation_node.py", "--ros-args"]
    command += ["-r", f"__ns:={namespace}"]
    for name, value in parameters.items():
        command += ["-p", f"{name}:={value}"]
    environment = os.environ | {"GO_FILE": str(tmp_path / "go")}
    with client_node(namespace) as client:
        latched = QoSProfile(depth=500, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        client.create_subscription(Progress, "zsoc_evaluation/progress", messages.append, latched)
        with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as node:
            try:
                yield node, client, messages
            finally:
                node.kill()


def wait_for(client):
    wait_until(
        lambda: client.count_publishers(f"{client.get_namespace()}/zsoc_evaluation/progress")
    )


def test_it_reports_progress_and_what_the_command_does(tmp_path, zsoc, monkeypatch):
    folders = class_folders(tmp_path / "set", {"apple": (99, 0, 0), "mug": (99, 0, 9)}, count=20)
    parameters = {"datasets": f"[{folders}]", "methods": "ft,anp", "tasks": 20, "seed": 4}
    with evaluating(tmp_path, **parameters, fixed_threshold=0.5, out=tmp_path) as running:
        node, client, messages = running
        wait_for(client)
        (tmp_path / "go").touch()
        _, log = node.communicate(timeout=PATIENCE_S)
        assert node.returncode == 0, log
        wait_until(lambda: messages and messages[-1].stage == "Finished")
    assert any(
        each.stage.startswith("Running") and each.done == each.total == 2 for each in messages
    )
    assert "Macro F1" in log
    use_encoder(PaintEncoder(), monkeypatch.setattr)
    flags = "--method ft,anp --tasks 20 --seed 4 --fixed-threshold 0.5 --negative-source dataset"
    _, out, _ = zsoc("benchmark", folders, *flags.split(), "--json")
    assert json.loads((tmp_path / "report.json").read_text()) == json.loads(out)


def test_it_benchmarks_thresholds_as_the_command_does(tmp_path, zsoc):
    own = save_clouds(tmp_path / "own.npz", clouds(24))
    parameters = {"datasets": own, "scenarios": "same", "methods": "isotonic,clusters", "seeds": 2}
    with evaluating(tmp_path, **parameters, negative_source="auto", out=tmp_path) as (node, *_):
        _, log = node.communicate(timeout=PATIENCE_S)
    assert node.returncode == 0, log
    flags = "--scenario same --method isotonic,clusters --seeds 2 --json"
    _, out, _ = zsoc("benchmark", own, *flags.split())
    assert json.loads((tmp_path / "report.json").read_text()) == json.loads(out)


def test_it_scores_a_bag_as_the_command_does(tmp_path, zsoc, monkeypatch):
    bag, truth = write_bag(tmp_path / "run", filmed(moving_mug(10))), tmp_path / "truth.csv"
    truth.write_text("0,0.5,mug")
    models = use_fake_models(monkeypatch.setattr, tmp_path)
    monkeypatch.setenv("FAKE_WEIGHTS", str(tmp_path))
    shared = {"truth": truth, "start": "0:00.2", "every": 2, "fail_under": 0.9}
    shared |= {"target": "mug", "negatives": "apple"}
    own = {"detector": models.weights, "guard": False, "fixed_threshold": 0.8, "out": tmp_path}
    with evaluating(tmp_path, sources=bag, negative_source="auto", **shared, **own) as (node, *_):
        _, log = node.communicate(timeout=PATIENCE_S)
    assert node.returncode == 1, log
    assert "F1 is under 0.9: mug 0.667" in log
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in shared.items()]
    status, out, _ = zsoc("evaluate", bag, *flags, *models.flags, "--json")
    written = json.loads((tmp_path / "report.json").read_text())
    assert (status, written["frames"]) == (1, 4)
    assert written["targets"] == json.loads(out)["targets"]


def test_it_keeps_to_a_budget_of_false_finds_with_no_truth(tmp_path, monkeypatch):
    apple, mug = (scene((label, (10, 10, 60, 60))) for label in ("apple", "mug"))
    Image.fromarray(mug).save(tmp_path / "part.png")
    # At this distance an apple passes for the part.
    targets = tmp_path / "targets.yaml"
    targets.write_text("targets: [{label: part, examples: part.png, distance: 1.6}]")
    monkeypatch.setenv("FAKE_WEIGHTS", str(tmp_path))
    given = {"sources": write_bag(tmp_path / "absent", filmed([apple] * 10)), "out": tmp_path / "o"}
    given |= {"targets_file": targets, "false_per_minute": 200, "negative_source": "auto"}
    own = {"detector": tmp_path / "blobs.pt", "guard": False, "fixed_threshold": 0.8}
    with evaluating(tmp_path, **given, **own) as (node, *_):
        _, log = node.communicate(timeout=PATIENCE_S)
    assert node.returncode == 0, log
    (target,) = json.loads((tmp_path / "o/report.json").read_text())["targets"]
    assert target["false_positives"] > 0
    assert target["budget"]["false_per_minute"] == 200
    assert target["budget"]["min_score"] > 0.9


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"datasets": "/no/such"}, "/no/such is not a folder"),
        ({"dataset": "a"}, "'datasets'?"),
        ({"datasets": "a", "truth": "b"}, "run them apart"),
    ],
)
def test_bad_input_ends_it_with_status_2(tmp_path, parameters, message):
    with evaluating(tmp_path, **parameters) as (node, *_):
        _, log = node.communicate(timeout=PATIENCE_S)
    assert node.returncode == 2
    assert message in log
    assert "Traceback" not in log


def test_an_interrupted_run_does_not_pass_for_a_finished_one(tmp_path):
    folders = class_folders(tmp_path / "set")
    with evaluating(tmp_path, datasets=folders, methods="anp") as (node, client, _):
        wait_for(client)
        node.send_signal(signal.SIGINT)
        _, log = node.communicate(timeout=PATIENCE_S)
    assert node.returncode == 130
    assert "Traceback" not in log
