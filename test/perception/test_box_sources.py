import logging

from support.fakes import BlobDetector, fake_finder, scene

from zsoc_ros.core.boxes import Box
from zsoc_ros.core.frames import Proposal


class Listed(BlobDetector):
    def detect(self, rgb):
        return [
            Proposal(Box(*box), name, confidence)
            for box, name, confidence in (
                ((0, 0, 60, 60), "car", 0.9),
                ((1, 0, 60, 60), "twin", 0.5),
                ((5, 5, 60, 60), "faint repeat", 0.2),
                ((70, 0, 75, 5), "faint speck", 0.2),
                ((70, 70, 100, 100), "faint", 0.1),
                ((110, 70, 140, 100), "past the budget", 0.05),
            )
        ]


def looked_at(extras=True, **settings):
    observer = fake_finder(detector=Listed(), **settings).observer
    items = observer.observe(scene(), extras=extras).items
    return [(item.proposal.detector_class, item.proposal.is_extra) for item in items]


def test_new_faint_boxes_within_the_budget_then_the_whole_frame():
    assert looked_at(faint_boxes=1) == [("car", False), ("faint", True), (None, True)]
    assert looked_at(faint_boxes=0, whole_frame=False) == looked_at(False) == [("car", False)]


def test_a_model_with_no_guard_runs_the_rule_alone_and_warns(caplog):
    with caplog.at_level(logging.WARNING):
        finder = fake_finder(guard=True, target="apple")
    assert "no fitted guard" in caplog.text
    (seen,) = finder.find(scene(("apple", (10, 10, 40, 40)))).objects
    assert seen.best.accepted
