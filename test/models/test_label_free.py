"""Boxes that need no label, from a made-up scan."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from zsoc_ros import Settings
from zsoc_ros.core.frames import Frame
from zsoc_ros.models.detectors.label_free import best_rows, everyday, everyday_queries, objectness
from zsoc_ros.models.detectors.open_detector import Scan
from zsoc_ros.perception.box_sources import OpenBoxes

THING, DRILL, SAW = np.eye(3, dtype=np.float32)
BOXES = np.array([(20 * at, 0, 20 * at + 15, 10) for at in range(20)], np.float32)


class FixedScanner:
    """Each box has its log-odds for any everyday thing, for a drill and for a saw."""

    template, fingerprint = "{}", "fixed"

    def __init__(self, boxes=BOXES, logits=None):
        self._boxes, self._logits, self.text_count = boxes, logits, 0

    def embed_queries(self, texts):
        self.text_count += len(texts)
        return np.tile(THING, (len(texts), 1))

    def scan(self, rgb):
        return Scan(self._boxes, self._logits, np.zeros(1), np.ones(1))

    def detect(self, rgb, queries):
        return self._boxes, self.scan(rgb).logits(queries)


@pytest.fixture
def settings(tmp_path):
    return Settings(cache_dir=str(tmp_path))


def proposed(scanner, settings, frame=None, **queries):
    sought = [
        SimpleNamespace(label=label, open_queries=query[None], relations=())
        for label, query in queries.items()
    ]
    frame = frame or Frame(np.zeros((40, 400, 3), np.uint8))
    return OpenBoxes(scanner, settings).propose(frame, [], sought)


def test_the_best_boxes_come_first_without_repeats_specks_or_doubtful_ones():
    boxes = np.array([BOXES[0], BOXES[0] + 1, BOXES[1], BOXES[2], (90, 0, 90.5, 1)])
    logits = np.array([-1, -2, 0, -4, 1])
    assert best_rows(boxes, logits, 9, -3).tolist() == [2, 0]
    assert best_rows(boxes, logits, 1, -3).tolist() == [2]
    assert best_rows(boxes[:0], logits[:0], 9, -3).tolist() == []


def test_objectness_is_that_of_the_name_that_fits_best():
    scan = FixedScanner(BOXES[:2], np.array([[-1, -3, -2], [-5, 0, -4]])).scan(None)
    assert objectness(scan, np.eye(3)).tolist() == [-1, 0]


def test_the_everyday_names_are_embedded_once_for_each_model(settings):
    scanner, count = FixedScanner(), len(everyday().sizes_m)
    first = everyday_queries(scanner, settings)
    assert np.array_equal(everyday_queries(scanner, settings), first)
    assert (first.shape, scanner.text_count) == ((count, 3), count)
    scanner.fingerprint = "another"
    everyday_queries(scanner, settings)
    assert scanner.text_count == 2 * count


def test_a_likely_thing_is_a_candidate_for_each_label_that_does_not_rule_it_out(settings):
    logits = np.array([(0, -3.8, -3.8), (0, -3.8, -9), (0, -9, -9), (-9, -3.8, -1), (-9, -3.8, -9)])
    found = proposed(FixedScanner(BOXES[:5], logits), settings, drill=DRILL, saw=SAW)
    assert [(it.box.x0, [*it.open_logits]) for it in found] == [
        (0, ["drill", "saw"]),
        (20, ["drill"]),
        (60, ["saw"]),
    ]


def test_more_labels_on_the_same_things_cost_no_more_crops(settings):
    scanner = FixedScanner(BOXES, np.full((20, 3), -1.0))
    one = proposed(scanner, settings, drill=DRILL)
    two = proposed(scanner, settings, saw=SAW, drill=DRILL)
    assert [it.box for it in two] == [it.box for it in one]
    assert [it.crowding["drill"] for it in two] == [it.crowding["drill"] for it in one]


def test_an_object_that_draws_several_boxes_is_less_crowded(settings):
    boxes = np.array([BOXES[0], BOXES[0] + 0.5, BOXES[5]])
    twice, once = proposed(FixedScanner(boxes, np.zeros((3, 3))), settings, drill=DRILL)
    assert (twice.crowding["drill"], once.crowding["drill"]) == pytest.approx(np.log([2, 4]))


def test_the_boxes_of_a_turned_picture_are_in_its_own_pixels(settings):
    frame = replace(Frame(np.zeros((400, 40, 3), np.uint8)), quarter_turns=1)
    (found,) = proposed(FixedScanner(BOXES[1:2], np.zeros((1, 3))), settings, frame, drill=DRILL)
    assert found.box == (30, 20, 40, 35)


def test_a_scan_with_no_boxes_proposes_none(settings):
    assert proposed(FixedScanner(BOXES[:0], np.zeros((0, 3))), settings, drill=DRILL) == []
