from dataclasses import replace

import numpy as np
import pytest
from support import rgbd
from support.bags import EPOCH_NS, STEP_NS, filmed, write_bag
from support.evaluations import use_fake_models
from support.fakes import UprightDetector, fake_finder, on_a_floor, scene

from zsoc_ros import Settings
from zsoc_ros.core.frames import Frame
from zsoc_ros.evaluation.recordings.observing import CachingObserver
from zsoc_ros.evaluation.recordings.planning import Clip
from zsoc_ros.sources.discovery import open_recording
from zsoc_ros.sources.recordings import Selection

MUGS = [("mug", (10 + 25 * at, 10, 30 + 25 * at, 30)) for at in range(5)]
# Mugs crowd in, so that some wait, while an apple rolls by.
FILM = [scene(("apple", (4 * at, 60, 30 + 4 * at, 90)), *MUGS * (at > 1)) for at in range(8)]


@pytest.fixture
def models(monkeypatch, tmp_path):
    models = use_fake_models(monkeypatch.setattr, tmp_path)
    detect, outline = models.detector.detect, ((1.5, 2.0), (3.0, 4.0), (5.0, 1.0))
    models.detector.detect = lambda rgb: [replace(it, outline=outline) for it in detect(rgb)]
    return models


def plain(observations):
    return [
        (it.proposal, it.embedding is None or it.embedding.tolist(), len(it.earlier))
        for it in observations.items
    ]


def stored(models, tmp_path, labelled):
    settings = Settings(
        detector=models.weights, cache_dir=tmp_path, fixed_threshold=0.8, guard=False
    )
    if not (tmp_path / "run").exists():
        write_bag(tmp_path / "run", filmed(FILM))
    observer = CachingObserver(settings)
    with open_recording(tmp_path / "run") as recording:

        def truth_at(shot):
            return {} if shot.time_ns // STEP_NS in labelled else None

        frames = [*observer.observe(Clip(recording.path, recording, truth_at, ()), Selection())]
        return [plain(it.observations) for it in frames], sum(it.is_from_cache for it in frames)


def live(models):
    stream = fake_finder(detector=models.detector).stream()
    return [
        plain(stream.process(Frame(rgb, at * STEP_NS)).observations) for at, rgb in enumerate(FILM)
    ]


def test_the_cache_gives_back_what_the_pipeline_observed(models, tmp_path):
    expected = live(models)
    assert any(embedding is True for frame in expected for _, embedding, _ in frame)
    assert stored(models, tmp_path, range(8)) == (expected, 0)
    models.loads.clear()
    assert stored(models, tmp_path, range(8)) == (expected, 8)
    assert not models.loads


def test_frames_without_truth_and_recalled_ones_still_move_the_tracks(models, tmp_path):
    expected = live(models)
    assert stored(models, tmp_path, [3]) == ([expected[3]], 0)
    assert stored(models, tmp_path, [3, 4, 7]) == ([expected[at] for at in (3, 4, 7)], 3)


def test_a_turned_camera_is_observed_upright_and_cached_apart(monkeypatch, tmp_path):
    models = use_fake_models(monkeypatch.setattr, tmp_path)
    models.detector.detect = UprightDetector().detect
    frames = [np.rot90(on_a_floor(scene(MUGS[0])), 2)] * 2
    mount = rgbd.transforms(0, "base_link", "camera", (0, 0, 1), rgbd.rolled(180))
    write_bag(tmp_path / "run", [("/tf_static", EPOCH_NS, mount), *filmed(frames)])

    def boxes(rotation):
        given = {"cache_dir": tmp_path, "fixed_threshold": 0.8, "image_rotation": rotation}
        observer = CachingObserver(Settings(detector=models.weights, guard=False, **given))
        with open_recording(tmp_path / "run") as recording:
            seen = observer.observe(Clip(recording.path, recording, lambda _: {}, ()), Selection())
            return [it.proposal.box for frame in seen for it in frame.observations.items]

    found = [(130, 90, 150, 110)] * 2
    assert [boxes(it) for it in ("auto", "0", "180", "auto")] == [found, [], found, found]
