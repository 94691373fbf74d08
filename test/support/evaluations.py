"""Puts the networks of fakes.py behind an evaluation's real cache."""

from types import SimpleNamespace

from support.fakes import BlobDetector, ColourEncoder


def use_fake_models(patch, folder):
    """`patch` sets an attribute by its dotted name. Returns the fakes, and what was loaded."""
    models = SimpleNamespace(encoder=ColourEncoder(), detector=BlobDetector(), loads=[])
    models.weights = folder / "blobs.pt"
    models.weights.write_text("blobs")

    def load(name):
        models.loads.append(name)
        return getattr(models, name)

    patch("zsoc_ros.models.detectors.caching_detectors.load_detector", lambda _: load("detector"))
    patch("zsoc_ros.evaluation.recordings.observing.find_open_detector", lambda _: None)
    patch("zsoc_ros.models.encoders.caching_encoder.load_encoder", lambda *_: load("encoder"))
    patch("zsoc_ros.models.encoders.caching_encoder.find_checkpoint", lambda _: models.encoder)
    patch("zsoc_ros.models.encoders.caching_encoder.runtime_name", lambda _: models.encoder.runtime)
    models.flags = [
        *("--detector", str(models.weights), "--cache-dir", str(folder / "cache")),
        *("--no-guard", "--fixed-threshold", "0.8"),
    ]
    return models
