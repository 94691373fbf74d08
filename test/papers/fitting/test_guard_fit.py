"""`zsoc calibrate` gives any model a guard. Here the model reads a class from a shade of red."""

import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from support.class_folders import class_folders, use_encoder
from support.fakes import BlobDetector, ColourEncoder

from zsoc_ros import Finder, Settings, ZsocError
from zsoc_ros.core.arrays import unit
from zsoc_ros.models.calibration import DEFAULT_CALIBRATION, Calibration

NAMES = [
    *("beagle", "poodle", "collie", "pug", "hammer", "wrench", "chisel", "pliers", "violin"),
    *("cello", "flute", "oboe", "canoe", "kayak", "tram", "tractor", "teapot", "kettle"),
    *("sofa", "stool", "lamp", "pillow"),
]
SHADES = {name: (140 + 5 * number, 0, 0) for number, name in enumerate(NAMES)}


class ShadeEncoder(ColourEncoder):
    fingerprint = "shades"

    def embed_photos(self, photos):
        names = [NAMES[max(int(photo.max()) - 140, 0) // 5] for photo in photos]
        noise = [
            self._direction(str(photo.shape) + name)
            for photo, name in zip(photos, names, strict=True)
        ]
        return unit(0.5 * self.embed_texts([f"a photo of a {name}" for name in names]) + noise)


def picture(name, side=40):
    rgb = np.zeros((100, 100, 3), np.uint8)
    rgb[10 : 10 + side, 10 : 10 + side] = SHADES[name]
    return rgb


@pytest.fixture
def calibrate(zsoc, monkeypatch, tmp_path):
    use_encoder(ShadeEncoder(), monkeypatch.setattr)
    monkeypatch.setattr("zsoc_ros.perception.engine.load_detector", lambda _: BlobDetector())
    monkeypatch.setattr("zsoc_ros.perception.engine.load_open_detector", lambda _: None)
    photos, file = class_folders(tmp_path / "fit", SHADES), tmp_path / "calibration.json"

    def run(*flags):
        status, _, err = zsoc("calibrate", photos, "--tasks", 50, "--out", file, *flags)
        assert status == 0, err
        return file

    return run


def test_the_fitted_guard_decides_in_the_benchmark_and_the_pipeline(calibrate, zsoc, tmp_path):
    file, unseen = calibrate(), class_folders(tmp_path / "unseen", SHADES)

    def rates(min_score):
        flags = ("--method", "guarded", "--calibration", file, "--min-score", min_score, "--json")
        (result,) = json.loads(zsoc("benchmark", unseen, "--tasks", 50, *flags)[1])["results"]
        return result["tpr"], result["fpr"]

    tpr, fpr = rates(0.5)
    assert tpr > 90 and fpr < 10
    assert rates(0) == (100, 100)

    finder = Finder(Settings(calibration=file), encoder=ShadeEncoder(), detector=BlobDetector())
    for label, count in (("pug", 1), ("dog", 1), ("kettle", 0)):
        finder.set_target(label)
        assert len(finder.find(picture("pug")).accepted) == count, label
    shipped = Calibration.load(DEFAULT_CALIBRATION).guard
    assert Calibration.load(file).guard.weights["class_for"] == shipped.weights["class_for"]


def test_scenes_teach_it_what_the_detectors_class_is_worth(calibrate, tmp_path, monkeypatch):
    class Knowing(BlobDetector):
        class_names = ("pug", "kettle")

        def detect(self, rgb):
            name = "pug" if rgb.max() == SHADES["pug"][0] else "kettle"
            return [replace(each, detector_class=name) for each in super().detect(rgb)]

    monkeypatch.setattr("zsoc_ros.perception.engine.load_detector", lambda _: Knowing())
    monkeypatch.setattr("zsoc_ros.perception.engine.load_open_detector", lambda _: None)
    scenes = tmp_path / "scenes"
    for folder in ("images", "labels"):
        (scenes / folder).mkdir(parents=True)
    (scenes / "data.yaml").write_text("names: [pug, kettle]")
    for number in range(6):
        Image.fromarray(picture(Knowing.class_names[number % 2])).save(
            scenes / f"images/{number}.png"
        )
        (scenes / f"labels/{number}.txt").write_text(f"{number % 2} 0.3 0.3 0.4 0.4")
    calibration = Calibration.load(calibrate("--scenes", scenes))
    assert calibration.provenance["scenes"] == 6
    assert calibration.guard.weights["class_for"] > 0 > calibration.guard.weights["class_against"]


def test_no_guard_leaves_it_out_and_a_damaged_one_is_refused(calibrate, zsoc, tmp_path):
    file = calibrate("--no-guard")
    flags = ("--method", "guarded", "--calibration", file)
    assert "no fitted guard" in zsoc("benchmark", tmp_path / "fit", *flags)[2]
    saved = json.loads(DEFAULT_CALIBRATION.read_text())
    saved["guard"]["axes"] = saved["guard"]["axes"][:400]
    file.write_text(json.dumps(saved))
    with pytest.raises(ZsocError, match="not a whole calibration"):
        Calibration.load(file)
