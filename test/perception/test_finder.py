import subprocess
import sys

import numpy as np
import pytest
from support.fakes import BlobDetector, ColourEncoder, fake_finder, scene

from zsoc_ros import ZsocError
from zsoc_ros.core.boxes import Box
from zsoc_ros.core.frames import Proposal

BOTH = scene(("apple", (10, 10, 40, 40)), ("mug", (100, 60, 140, 100)))


def test_targets_share_one_detector_pass_and_one_batch_and_text_is_embedded_once():
    encoder, detector = ColourEncoder(), BlobDetector()
    finder = fake_finder(encoder, detector)
    for label in ("apple", "mug", "cucumber"):
        finder.set_target(label, add=True)
    encoder.texts.clear()
    found = {seen.label: seen.box for seen in finder.find(BOTH).accepted}
    assert found == {"apple": (10, 10, 40, 40), "mug": (100, 60, 140, 100)}
    finder.set_target("apple")
    assert (detector.calls, encoder.crop_batches, encoder.texts) == (1, [2], [])


def test_with_no_target_nothing_runs():
    detector = BlobDetector()
    assert fake_finder(detector=detector).stream().update(BOTH, 5).objects == ()
    assert detector.calls == 0


@pytest.mark.parametrize("label", ["Apple ", "the apple", "  APPLE\n", "_apple_"])
def test_spellings_of_a_label_give_one_target(label):
    finder = fake_finder(target="apple")
    finder.set_target(label, add=True)
    assert len(finder.targets) == 1
    assert [seen.label for seen in finder.find(BOTH).accepted] == [label.strip()]


@pytest.mark.parametrize("label", ["crème brûlée", "../x", "=1+1", "<b>", "{0} {}", "杯子"])
def test_odd_labels_are_plain_text(label):
    encoder = ColourEncoder()
    assert fake_finder(encoder).set_target(label).label == label
    assert f"a photo of a {label}" in encoder.texts


@pytest.mark.parametrize("label", ["", " ", "?!", "a\x00b", "x" * 10_000, None])
def test_a_bad_label_keeps_the_old_target(label):
    finder = fake_finder(target="apple")
    before = finder.targets
    with pytest.raises(ZsocError, match="label"):
        finder.set_target(label)
    assert finder.targets is before


def test_the_order_and_repeats_of_negatives_do_not_matter():
    finder = fake_finder()

    def thresholds(negatives):
        finder.set_target("apple", negatives)
        return [seen.best.similarity_threshold for seen in finder.find(BOTH).objects]

    expected = pytest.approx(thresholds(["mug", "pear"]), abs=1e-6)
    assert thresholds(["pear", "Mug", "pear", ""]) == expected
    assert thresholds("pear, mug") == expected
    assert thresholds(["pear"]) != expected
    assert thresholds(None) == thresholds([]) == thresholds("")


def test_boxes_past_the_edge_are_cut_and_those_of_no_area_dropped():
    class Careless(BlobDetector):
        def detect(self, rgb):
            boxes = [(-9, -9, 40, 40), (50, 50, 50, 70), (500, 0, 600, 9), (100, 60, 999, 999)]
            return [Proposal(Box(*box), "blob", 0.9) for box in boxes]

    result = fake_finder(detector=Careless(), target="apple").find(BOTH)
    assert [seen.box for seen in result.objects] == [(0, 0, 40, 40), (100, 60, 160, 120)]


@pytest.mark.parametrize(
    "image", [BOTH[..., 0], BOTH / 255, np.zeros((0, 0, 3), np.uint8), "a.jpg"]
)
def test_an_array_that_would_be_misread_is_refused(image):
    with pytest.raises(ZsocError, match="height x width x 3"):
        fake_finder(target="apple").find(image)


def test_targets_come_from_the_file_and_the_settings(tmp_path):
    (tmp_path / "targets.yaml").write_text("targets: [{label: mug, negatives: [vase]}]")
    finder = fake_finder(targets_file=tmp_path / "targets.yaml", target="apple")
    assert [(each.label, each.source) for each in finder.targets] == [
        ("mug", "given"),
        ("apple", "lexicon"),
    ]
    with pytest.raises(ZsocError, match="no target"):
        fake_finder(negatives=["vase"])


def test_importing_the_package_loads_neither_torch_nor_ros():
    code = (
        "import sys; from zsoc_ros import *; import zsoc_ros.cli.main; "
        "print(sorted({'torch', 'rclpy', 'openai'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
