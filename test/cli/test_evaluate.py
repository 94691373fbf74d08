import itertools
import json
import shutil
import tracemalloc
from pathlib import Path
from types import SimpleNamespace

import pytest
from PIL import Image
from support.bags import EPOCH_NS, STEP_NS, filmed, moving_mug, png, true_boxes, write_bag
from support.evaluations import use_fake_models
from support.fakes import scene
from support.llm_server import fake_llm

from zsoc_ros import ZsocError
from zsoc_ros.sources.user_files import read_targets
from zsoc_ros.support import cache

BOX, OTHER_BOX = (20, 40, 60, 100), (100, 10, 140, 50)
MUG, APPLE, NOTHING = scene(("mug", BOX)), scene(("apple", BOX)), scene()
# Three seconds at 10 Hz. The mug is truly in view from 0.2 to 0.9, and from 2.0 to 2.3.
FILM = [
    *[NOTHING] * 2,
    *[NOTHING, APPLE, APPLE, MUG, MUG, MUG, MUG, MUG],
    *[NOTHING] * 4,
    *[MUG, NOTHING, MUG, NOTHING, NOTHING, NOTHING],
    *[NOTHING] * 4,
    *[NOTHING] * 5,
    MUG,
]
TRUTH = "start,end,label\n0.15,0.9,mug\n2,2.3,mug\n"
FIGURES = {
    "true_positives": 5,
    "false_positives": 3,
    "false_negatives": 7,
    "precision": 0.625,
    "recall": 0.4167,
    "f1": 0.5,
    "never_boxed": 5,
    "boxed_but_rejected": 2,
    "false_finds_per_minute": 40,
    "appearances": 2,
    "appearances_found": 1,
    "time_to_first_find_s": 0.35,
}
# What each picture shows, and what its truth says.
SCENES = [
    ([("mug", BOX), ("apple", OTHER_BOX)], [("mug", BOX), ("apple", OTHER_BOX)]),
    ([("apple", BOX)], [("mug", BOX), ("mug", OTHER_BOX)]),
    ([("mug", OTHER_BOX)], []),
    ([("mug", BOX)], [("mug", (0, 0, 160, 120), "crowd")]),
]


@pytest.fixture
def models(monkeypatch, tmp_path):
    return use_fake_models(monkeypatch.setattr, tmp_path)


@pytest.fixture
def evaluate(zsoc, models, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    write_bag("run", filmed(FILM))
    Path("truth.csv").write_text(TRUTH)

    def run(words="run --truth truth.csv", targets="--target mug --negatives cucumber"):
        return zsoc("evaluate", *words.split(), *targets.split(), *models.flags)

    return run


def document(outcome, status=0):
    assert outcome[0] == status, outcome[2]
    return json.loads(outcome[1])


def figures(target):
    return {name: target[name] for name in FIGURES}


def test_intervals_give_every_figure(evaluate):
    report = document(evaluate("run --truth truth.csv --json"))
    assert figures(report["targets"][0]) == FIGURES
    assert (report["unit"], report["frames"], report["duration_s"]) == ("frames", 30, 3)
    assert report["latency_ms"]["frames"] > 0
    status, text, _ = evaluate()
    assert status == 0
    assert "mug 0.62 0.42 0.50 5 3 7 40.00 2 1 0.35" in " ".join(text.split())
    assert "Missed" in text and "boxed" not in text.lower(), "intervals cannot say what was boxed"
    assert "min_score has no effect while guard is false" in text


def test_no_network_runs_again_once_the_llms_answer_is_a_saved_one(evaluate, models):
    with fake_llm('["cucumber"]') as llm:
        targets = f"--target mug --llm-url {llm.url} --llm-timeout-s 100 --json"
        first = document(evaluate(targets=targets))
        models.loads.clear()
        second = document(evaluate(targets=targets))
    assert "cucumber" in first["targets"][0]["negatives"]
    assert (second["frames_from_cache"], models.loads) == (30, [])


def write_scenes():
    Path("scenes").mkdir()
    coco = {"images": [], "annotations": [], "categories": [], "info": {}}
    coco["categories"] = [{"id": label, "name": label} for label in ("mug", "apple")]
    entries = []
    for number, (shown, truth) in enumerate(SCENES):
        stamp_ns = EPOCH_NS + number * STEP_NS
        Image.fromarray(scene(*shown)).save(f"scenes/{stamp_ns}.png")
        coco["images"].append({"id": number, "file_name": f"{stamp_ns}.png"})
        coco["annotations"] += [
            {"image_id": number, "category_id": label, "iscrowd": len(crowd)}
            | {"bbox": [x0, y0, x1 - x0, y1 - y0]}
            for label, (x0, y0, x1, y1), *crowd in truth
        ]
        entries.append(("/camera", stamp_ns, png(scene(*shown), stamp_ns)))
        # Truth may be added to a bag long after its frame.
        entries.append(("/truth", stamp_ns + 10**10, true_boxes(truth, stamp_ns)))
    Path("scenes.json").write_text(json.dumps(coco))
    write_bag("scenes_bag", [*entries, ("/camera", EPOCH_NS + 10**9, png(MUG, 5))])


@pytest.mark.parametrize(
    "words",
    ["scenes --truth scenes.json", "scenes_bag --truth /truth", "scenes_bag --truth scenes.json"],
)
def test_boxes_give_the_same_counts_from_a_folder_and_from_a_bag(evaluate, words):
    write_scenes()
    report = document(evaluate(f"{words} --json --target apple"))
    names = "label true_positives false_positives never_boxed boxed_but_rejected"
    counts = [[target[name] for name in names.split()] for target in report["targets"]]
    assert counts == [["apple", 1, 1, 0, 0], ["mug", 1, 1, 1, 1]]
    assert (report["frames"], report["overall"]["f1"]) == (4, 0.5)


def test_without_a_target_every_label_of_the_truth_is_one(evaluate):
    Path("truth.csv").write_text(TRUTH + "0.3,0.4,Apple\n0.9,0.9,MUG")
    report = document(evaluate("run --truth truth.csv --json", targets=""))
    assert [(it["label"], it["f1"]) for it in report["targets"]] == [("Apple", 1), ("mug", 0.5)]


def test_a_second_run_loads_no_model_and_another_label_or_rule_does_not_detect(evaluate, models):
    Path("truth.csv").write_text(TRUTH + "0.3,0.4,apple")
    assert evaluate()[0] == 0
    assert models.detector.calls == 3
    models.loads.clear()
    shutil.move("run", "moved")
    again = document(evaluate("moved --truth truth.csv --json"))
    assert (figures(again["targets"][0]), again["frames_from_cache"]) == (FIGURES, 30)
    again = document(evaluate("moved --truth truth.csv --json --rule mnp_ft --alpha 0.4"))
    assert figures(again["targets"][0]) == FIGURES
    assert not models.loads
    other = document(evaluate("moved --truth truth.csv --json", "--target apple --negatives mug"))
    assert other["targets"][0]["f1"] == 1
    assert "detector" not in models.loads


def test_another_label_of_the_truth_loads_no_model(evaluate, models):
    Path("truth.csv").write_text(TRUTH + "0.3,0.4,Crab_Apple")
    assert evaluate(targets="--target mug")[0] == 0
    models.loads.clear()
    assert evaluate(targets="--target crab_apple")[0] == 0
    assert not models.loads


def test_a_model_without_a_guard_gets_no_min_score(evaluate, models):
    models.flags.remove("--no-guard")
    (target,) = document(evaluate("run --truth truth.csv --json"))["targets"]
    assert (target["min_score"], target["recommendation"]["min_score"]) == (None, None)
    assert "no fitted guard" in target["recommendation"]["reason"]


@pytest.mark.parametrize(
    ("change", "loads"),
    [
        ("weights", {"detector"}),
        ("runtime", {"encoder"}),
        ("setting", {"detector"}),
        ("bag", {"detector", "encoder"}),
    ],
)
def test_whatever_bears_on_a_network_has_it_run_again(evaluate, models, change, loads):
    evaluate()
    models.loads.clear()
    if change == "weights":
        models.weights.write_text("Blobs")
    elif change == "runtime":
        models.encoder.runtime = "other"
    elif change == "bag":
        shutil.rmtree("run")
        write_bag("run", filmed([scene(("mug", OTHER_BOX))] * len(FILM)))
    flag = "--detector-confidence 0.6" if change == "setting" else ""
    report = document(evaluate(f"run --truth truth.csv --json {flag}"))
    assert report["frames_from_cache"] < len(FILM) and set(models.loads) == loads


@pytest.mark.parametrize(
    ("file", "loads"),
    [
        ("tracking/tracker.py", []),
        ("models/detectors/yolo.py", ["detector"]),
        ("models/encoders/torch_encoder.py", ["encoder"]),
    ],
)
def test_a_change_of_code_outdates_what_it_bears_on(evaluate, models, monkeypatch, file, loads):
    copy = shutil.copytree(cache.PACKAGE_DIR, "package", ignore=shutil.ignore_patterns("data"))
    monkeypatch.setattr(cache, "PACKAGE_DIR", Path(copy))
    monkeypatch.setattr(cache, "code_key", cache.code_key.__wrapped__)
    evaluate()
    assert document(evaluate("run --truth truth.csv --json"))["frames_from_cache"] == len(FILM)
    with Path(copy, file).open("a") as code:
        code.write("CHANGED = True\n")
    models.loads.clear()
    assert figures(document(evaluate("run --truth truth.csv --json"))["targets"][0]) == FIGURES
    assert models.loads == loads


def test_an_interrupted_run_resumes_with_the_tracks_that_it_had(evaluate, models):
    write_bag("moving", filmed(moving_mug(30)))
    detect = models.detector.detect

    def interrupted(rgb):
        if models.detector.calls == 17:
            raise KeyboardInterrupt
        return detect(rgb)

    models.detector.detect = interrupted
    assert evaluate("moving --truth truth.csv")[0] == 130
    models.detector.detect = detect
    report = document(evaluate("moving --truth truth.csv --json"))
    assert (report["frames_from_cache"], models.detector.calls) == (17, 30)
    assert report["targets"][0]["recall"] == 1


@pytest.mark.parametrize("flag", ["--track", "--no-track"])
def test_frames_left_out_of_one_run_are_read_for_the_next(evaluate, flag):
    assert document(evaluate(f"run --truth truth.csv --json --every 3 {flag}"))["frames"] == 10
    report = document(evaluate(f"run --truth truth.csv --json {flag}"))
    assert figures(report["targets"][0]) == FIGURES


def test_truth_that_matches_no_frame_is_refused_before_any_is_searched(evaluate, models):
    write_scenes()
    assert "matches no frame" in evaluate("run --truth scenes.json --start 1")[2]
    assert not models.detector.calls


def test_a_model_that_fails_to_load_late_is_not_blamed_on_each_source(evaluate, monkeypatch):
    def fail(_settings):
        raise ZsocError("the weights are damaged")

    evaluate()
    monkeypatch.setattr("zsoc_ros.models.detectors.caching_detectors.load_detector", fail)
    for name in ("day/a", "day/b"):
        write_bag(name, filmed(moving_mug(3)))
    Path("truth.csv").write_text("bag,start,end,label\na,0,1,mug\nb,0,1,mug")
    status, _, errors = evaluate("day --truth truth.csv")
    assert status == 2 and errors.endswith("zsoc: the weights are damaged\n")
    assert "Skipped" not in errors


def test_frames_with_one_time_and_stamp_are_told_apart(evaluate):
    write_bag("still", filmed([MUG, APPLE, MUG], step_ns=0))
    Path("truth.csv").write_text("0,1,mug")
    for _ in range(2):
        assert document(evaluate("still --truth truth.csv --json"))["overall"]["recall"] == 0.6667


def test_a_folder_is_one_report_and_a_bad_bag_does_not_end_it(evaluate):
    shutil.copytree("run", "day/a")
    write_bag("day/b", [*filmed([MUG] * 3, "/front"), *filmed([NOTHING] * 3, "/rear")])
    write_bag("day/quiet", filmed([MUG, NOTHING]))
    write_bag("day/unlabelled", filmed([MUG]))
    Path("day/bad.mcap").write_text("lost")
    rows = (
        "a,,0.15,0.9,mug A,,2,2.3,mug /old/day/b,/front,0,1,mug b,rear,0,0,mug bad,,0,1,mug quiet"
    )
    Path("truth.csv").write_text("\n".join(["bag,topic,start,end,label", *rows.split()]))
    report = document(evaluate("day --truth truth.csv --json --out report"), status=2)
    assert [(it["source"], it["topic"], it["f1"]) for it in report["recordings"]] == [
        ("day/a", "/image", 0.5),
        ("day/b", "/front", 1),
        ("day/b", "/rear", 0),
        ("day/quiet", "/image", 0),
    ]
    assert report["overall"]["true_positives"] == 8
    assert "bad.mcap" in report["skipped"][0]
    assert "does not name unlabelled" in report["notes"][0]
    assert json.loads(Path("report/report.json").read_text()) == report


@pytest.mark.parametrize(("limit", "status"), [(0.5, 0), (0.51, 1)])
def test_fail_under_sets_the_status(evaluate, limit, status):
    outcome = evaluate(f"run --truth truth.csv --fail-under {limit}")
    assert (outcome[0], "mug 0.500" in outcome[2]) == (status, bool(status))


def test_the_page_shows_plots_and_mistakes_and_keeps_labels_as_text(evaluate):
    Path("truth.csv").write_text(TRUTH + "0,1,<b>$x$")
    assert evaluate("run --truth truth.csv --out report --target <b>$x$")[0] == 0
    page = Path("report/report.html").read_text()
    assert page.count("data:image/png") == 2
    assert page.count("data:image/jpeg") >= 3
    assert "run at 0:01.40" in page
    assert "Never boxed\n" in page
    assert "<b>" not in page
    targets = read_targets(Path("report/targets.yaml"))
    assert [(it.label, it.negatives) for it in targets] == [
        ("<b>$x$", ("cucumber",)),
        ("mug", ("cucumber",)),
    ]
    assert evaluate("run --truth truth.csv --out report")[0] == 0


@pytest.mark.parametrize(
    ("words", "truth", "cause"),
    [
        ("run", "1700000000,1700000002,mug", "count times from the recording's start"),
        ("run", "00:00:00,00:02:00,mug", "took mm:ss for hours and minutes"),
        ("run", "0.51,0.52,mug", "no target in any of the 30 frames"),
        ("run --start 2.5", TRUTH, "no target in any of the 5 frames"),
        ("run", "0,1,mugs", "has no 'mug'; did you mean 'mugs'"),
        ("run", "bag,start,end,label\nwalk,0,1,mug", "is about walk, and not about run"),
        ("run", "topic,start,end,label\n/rear,0,1,mug", "no image topic /rear"),
        ("run scenes_bag", "0,0.2,mug", "name one in a 'bag' column"),
        ("scenes", TRUTH, "pictures have none"),
        ("run --truth scenes.json --start 1", "", "matches no frame"),
        ("run --truth typo.csv", "", "typo.csv does not exist"),
        ("scenes_bag --truth /typo", "", "which has /truth"),
        ("run --fail-under 80", TRUTH, "from 0 to 1"),
        ("run --out .", TRUTH, "targets.yaml is not from an earlier report"),
        ("run --out truth.csv", TRUTH, "cannot write in the folder"),
    ],
)
def test_bad_input_is_an_error_and_never_a_score(evaluate, words, truth, cause):
    write_scenes()
    Path("truth.csv").write_text(truth)
    Path("targets.yaml").write_text("targets: [mug]")
    status, out, errors = evaluate(words if "--truth" in words else f"{words} --truth truth.csv")
    assert (status, out) == (2, "")
    assert cause in errors.splitlines()[-1]


def test_memory_does_not_follow_the_length_of_the_bag(evaluate):
    def peak_bytes(name, count):
        write_bag(name, filmed(moving_mug(count)), "sqlite3")
        tracemalloc.start()
        try:
            assert evaluate(f"{name} --truth truth.csv")[0] == 0
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    evaluate()
    assert peak_bytes("long", 120) < peak_bytes("short", 24) + 10 * MUG.nbytes


def test_a_pause_does_not_thin_out_the_false_finds(evaluate):
    entries = list(filmed([NOTHING] * 300 + [MUG] * 10))
    write_bag("paused", entries[:10] + entries[-10:])
    (target,) = document(evaluate("paused --truth truth.csv --json"))["targets"]
    assert target["false_finds_per_minute"] == pytest.approx(20, abs=1)


def test_the_latency_of_cached_frames_is_what_the_networks_took(evaluate, monkeypatch):
    write_bag("moving", filmed(moving_mug(4)))
    words = "moving --truth truth.csv --json --no-track"
    with monkeypatch.context() as slow:
        clock = SimpleNamespace(perf_counter=itertools.count(step=1000).__next__)
        slow.setattr("zsoc_ros.models.stored_outputs.time", clock)
        first = document(evaluate(words))
    again = document(evaluate(words))
    assert (first["frames_from_cache"], again["frames_from_cache"]) == (0, 4)
    # A thousand seconds each, for the detector and for the crop.
    assert [it["latency_ms"]["median"] // 1_000_000 for it in (first, again)] == [2, 2]
