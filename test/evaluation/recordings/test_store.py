from dataclasses import replace

import numpy as np
from support.bags import filmed, write_bag
from support.evaluations import use_fake_models
from support.fakes import fake_finder, scene

from zsoc_ros import Settings
from zsoc_ros.evaluation.recordings.clips import Clip
from zsoc_ros.evaluation.recordings.store import Store
from zsoc_ros.sources.recordings import open_recording
from zsoc_ros.sources.shots import Selection


def test_the_cache_gives_back_what_the_pipeline_observed(monkeypatch, tmp_path):
    models = use_fake_models(monkeypatch.setattr, tmp_path)
    detect, outline = models.detector.detect, ((1.5, 2.0), (3.0, 4.0), (5.0, 1.0))
    models.detector.detect = lambda rgb: [replace(it, outline=outline) for it in detect(rgb)]
    rgb = scene(("mug", (10, 10, 30, 30)), ("apple", (90, 50, 120, 90)))
    expected = fake_finder(detector=models.detector).observer.observe(rgb).items
    settings = Settings(
        detector=models.weights, cache_dir=tmp_path, fixed_threshold=0.8, guard=False
    )
    with open_recording(write_bag(tmp_path / "run", filmed([rgb]))) as recording:
        clip = Clip(recording.path, recording, lambda _: {}, ())
        for reused_count in (0, 1):
            models.loads.clear()
            store = Store(settings)
            (frame,) = store.observe(clip, Selection())
            items = frame.observations.items
            assert [it.proposal for it in items] == [it.proposal for it in expected]
            assert np.array_equal([it.embedding for it in items], [it.embedding for it in expected])
            assert store.finder.observer.detector.class_names == ("blob",)
            assert (store.reused_count, bool(models.loads)) == (reused_count, not reused_count)
