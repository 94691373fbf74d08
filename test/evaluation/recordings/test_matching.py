import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from zsoc_ros.core.boxes import Box
from zsoc_ros.core.results import Decision, SeenObject
from zsoc_ros.evaluation.recordings.matching import Claim, by_boxes, by_presence
from zsoc_ros.evaluation.recordings.metrics import TargetMetrics
from zsoc_ros.evaluation.recordings.scoring import by_score
from zsoc_ros.evaluation.truth.boxes import TrueBox

HERE, THERE = Box(0, 0, 10, 10), Box(50, 50, 60, 60)


def judged(box, score, reason="accepted", localized=True):
    decision = Decision("mug", reason, score, 0.5, 0, 0, "")
    return Claim(SeenObject(box, (decision,), localized=localized), decision)


def coco_counts(frames, min_score):
    def entry(number, box):
        bbox = [box.x0, box.y0, box.width, box.height]
        return {"image_id": number, "category_id": 1, "bbox": bbox, "area": box.area}

    truth = COCO()
    boxes = [(number, true) for number, (_, trues) in enumerate(frames) for true in trues]
    truth.dataset = {
        "info": {},
        "images": [{"id": number} for number in range(len(frames))],
        "categories": [{"id": 1}],
        "annotations": [
            entry(number, true.box) | {"id": key, "iscrowd": int(true.crowd)}
            for key, (number, true) in enumerate(boxes, start=1)
        ],
    }
    truth.createIndex()
    finds = [
        entry(number, each.seen.box) | {"score": each.decision.score}
        for number, (found, _) in enumerate(frames)
        for each in found
        if each.decision.score >= min_score
    ]
    evaluation = COCOeval(truth, truth.loadRes(finds), "bbox")
    evaluation.params.iouThrs, evaluation.params.areaRng = [0.5], [[0, 1e10]]
    evaluation.evaluate()
    images = list(filter(None, evaluation.evalImgs))
    matches = np.concatenate([it["dtMatches"][0][~it["dtIgnore"][0].astype(bool)] for it in images])
    hits = int((matches > 0).sum())
    return hits, len(matches) - hits, sum(not true.crowd for _, true in boxes) - hits


def test_counts_agree_with_pycocotools_at_any_min_score():
    random = np.random.default_rng(0)

    def box():
        corner = random.uniform(0, 15, 2)
        return Box(*corner, *(corner + random.uniform(10, 25, 2)))

    frames = [
        (
            [judged(box(), s, "accepted" if s >= 0.5 else "guard") for s in random.random(n % 7)],
            [TrueBox("mug", box(), crowd=random.random() < 0.15) for _ in range(n % 5)],
        )
        for n in range(200)
    ]
    matches = [by_boxes(*frame) for frame in frames]
    counts = np.sum([(it.hit_count, len(it.false_finds), len(it.misses)) for it in matches], axis=0)
    assert min(counts) > 40
    assert tuple(counts) == coco_counts(frames, 0.5)
    metrics = TargetMetrics(None, 0.5)
    for match, (found, truth) in zip(matches, frames, strict=True):
        metrics.add(match, [(score, by_boxes(each, truth)) for score, each in by_score(found)])
    curve = metrics.curve()
    for min_score in (0.1, 0.5, 0.9):
        assert curve.at(min_score) == coco_counts(frames, min_score)


def test_a_miss_was_boxed_only_if_a_rejected_box_fits_it():
    truth = [TrueBox("mug", HERE), TrueBox("mug", THERE)]
    match = by_boxes([judged(HERE, 0.2, "guard")], truth)
    assert [(miss.box, bool(miss.rejected)) for miss in match.misses] == [
        (HERE, True),
        (THERE, False),
    ]


def test_a_whole_frame_counts_for_intervals_and_not_for_boxes():
    whole = [judged(HERE, 0.9, localized=False)]
    assert by_presence(whole, is_in_view=True).hit_count == 1
    assert by_presence(whole, is_in_view=False).false_finds == whole
    match = by_boxes(whole, [TrueBox("mug", Box(0, 0, 10, 9))])
    assert match.has_whole_frame_find
    assert (match.hit_count, match.false_finds, match.misses[0].rejected) == (0, [], None)
