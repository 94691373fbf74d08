import json

import cv2
from support.pictures import COFFEE
from support.pinning import check_json

from zsoc_ros.evaluation.speed.job import as_text


def test_three_approaches_are_timed_and_compared(zsoc, real_encoder, yolo_weights, tmp_path):
    bgr, path = cv2.imread(str(COFFEE)), tmp_path / "table.avi"
    video = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"MJPG"), 30, bgr.shape[1::-1])
    for _ in range(4):
        video.write(bgr)
    video.release()
    flags = "--target cup --sample 1 --max-boxes 2 --faint-boxes 0 --no-whole-frame --json"
    status, out, _ = zsoc("speed", path, "--detector", yolo_weights, *flags.split())
    report = json.loads(out)
    check_json("speed", report)
    (source,) = report["sources"]
    assert (status, source["agreement"]) == (0, {"accepted": 1, "differing": 0, "lasting": 0})
    assert [source[name]["frames"] for name in report["peak_memory_mb"]] == [4, 1, 3]
    assert (source["product"]["crops_per_frame"], source["plain"]["crops_per_frame"]) == (0.25, 2)
    assert list(source["product"]["latency_ms"]) == ["detect", "track", "embed", "decide", "frame"]
    assert "x detector alone" in as_text(report)


def test_an_empty_sample_is_refused(zsoc):
    status, _, error = zsoc("speed", COFFEE, "--sample", 0)
    assert (status, "--sample must be" in error) == (2, True)
