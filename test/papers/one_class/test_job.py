import csv
import json
import re
from dataclasses import replace

import numpy as np
import pytest
from support.class_folders import PaintEncoder, class_folders, paint, use_encoder
from support.llm_server import fake_llm

from zsoc_ros import Settings
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.rules import RULES
from zsoc_ros.models.calibration import (
    BOX_EVIDENCE,
    PICTURE_EVIDENCE,
    Calibration,
    GuardWeights,
    ImageSpace,
)
from zsoc_ros.papers.one_class import paper
from zsoc_ros.papers.one_class.job import run_benchmark
from zsoc_ros.papers.one_class.methods import METHODS
from zsoc_ros.papers.one_class.options import SWEEPS, Options

SETTINGS = Settings(fixed_threshold=0.5)
NESTED = {
    "food/apple": (255, 0, 0),
    "food/cucumber": (0, 255, 0),
    "ware/mug": (0, 0, 255),
    "ware/vase": (0, 90, 255),
}


@pytest.fixture(autouse=True)
def encoder(monkeypatch):
    return use_encoder(PaintEncoder(), monkeypatch.setattr)


@pytest.fixture
def muddled(tmp_path):
    """Pictures whose colours are mixed enough for every method to make mistakes."""
    rng = np.random.default_rng(0)
    for channel, label in enumerate(["apple", "cucumber", "mug"]):
        for number in range(8):
            colour = rng.integers(1, 200, 3) + 55 * (np.arange(3) == channel)
            paint(tmp_path / "muddled" / label / f"{number}.png", tuple(colour))
    return tmp_path / "muddled"


def benchmark(root, settings=SETTINGS, **options):
    options = {"negative_source": "dataset", "tasks": 30, **options}
    return run_benchmark(Options(datasets=(str(root),), **options), settings)


def negatives(report):
    targets = report.sections[0].experiment.targets.values()
    return {target.label: set(target.negatives) for target in targets}


def test_each_zero_shot_method_is_its_equation(muddled, encoder):
    settings = replace(SETTINGS, alpha=0.3)
    (section,) = benchmark(muddled, settings, methods=tuple(METHODS.keys() - {"guarded"})).sections
    experiment = section.experiment
    lexicon, tasks = experiment.context.lexicon, experiment.tasks()
    for number in range(4):
        (label,), images = tasks.targets[number], experiment.data.images[tasks.queries[number]]
        names = [label, *sorted({"apple", "cucumber", "mug"} - {label})]
        own, *others = encoder.embed_texts([f"a photo of a {name}" for name in names])
        words = [lexicon.rows[word] for word in lexicon.nearest(label, own, len(lexicon.words))]
        thresholds = {
            "mnp": np.maximum(images @ others[0], images @ others[1]),
            "anp": images @ sum(others) / np.linalg.norm(sum(others)),
            "negated_prompt": images @ encoder.embed_texts([f"a photo of no {label}"])[0],
            "retrieved_words": (images @ lexicon.vectors[words].T).max(axis=1),
        }
        thresholds |= {f"{name}_ft": 0.3 * each + 0.7 * 0.5 for name, each in thresholds.items()}
        for name, threshold in (thresholds | {"ft": 0.5}).items():
            predicted = section.predictions[name]
            assert predicted.scores[number] == pytest.approx(images @ own - threshold, abs=1e-5), (
                name
            )
            assert np.array_equal(predicted.accepts[number], predicted.scores[number] >= 0)


def test_retrieval_looks_past_a_shortlist_of_the_targets_own_kinds(muddled):
    experiment = benchmark(muddled, methods=("ft",)).sections[0].experiment
    retriever, lexicon = experiment.context.retriever, experiment.context.lexicon
    words, _ = retriever._shortlists
    allowed = retriever._allowed_for("apple")
    allowed[words[0]] = False
    expected = (experiment.data.images[:2] @ lexicon.vectors[allowed].T).max(axis=1)
    assert retriever.thresholds("apple", np.arange(2)) == pytest.approx(expected, abs=1e-5)


def test_the_svm_learns_from_shots_and_says_when_they_ran_out(muddled):
    document = benchmark(muddled, methods=("one_class_svm",), shots=50).document
    assert document["results"][0]["auc"] > 55
    assert "one_class_svm had fewer than 50 shots in 30 tasks." in document["datasets"][0]["notes"]


def test_one_seed_gives_one_result(muddled):
    first, again, other = (benchmark(muddled, seed=seed).document for seed in (1, 1, 2))
    assert first == again
    assert first["results"] != other["results"]
    assert [result["method"] for result in first["results"]] == list(RULES)


def test_negatives_from_the_data_set_are_the_nearest_names_or_the_siblings(tmp_path, encoder):
    root = class_folders(tmp_path, NESTED)
    apple, *others = encoder.embed_texts([f"a photo of a {each[5:]}" for each in NESTED])
    nearest = list(NESTED)[1 + np.argmax(others @ apple)][5:]
    assert negatives(benchmark(root, replace(SETTINGS, negative_count=1)))["apple"] == {nearest}
    assert negatives(benchmark(root))["mug"] == {"apple", "cucumber", "vase"}
    found = negatives(benchmark(root, sampling="hierarchical"))
    assert (found["mug"], found["food"]) == ({"vase"}, {"ware"})


def test_negatives_from_a_file(muddled, tmp_path):
    file = tmp_path / "targets.yaml"
    text = "targets:\n- {label: Apple, negatives: [pear]}\n- {label: mug, negatives: [bowl]}\n"
    file.write_text(text)
    with pytest.raises(ZsocError, match="no negatives for 'cucumber'"):
        benchmark(muddled, negative_source=str(file))
    file.write_text(text + "- {label: cucumber, negatives: [leek, pea]}")
    found = negatives(benchmark(muddled, negative_source=str(file)))
    assert found == {"apple": {"pear"}, "cucumber": {"leek", "pea"}, "mug": {"bowl"}}


def test_negatives_from_the_llm_and_a_note_when_it_fails(muddled):
    with fake_llm('["brick", "shoe"]', "Sorry.") as llm:
        settings = replace(SETTINGS, llm_url=llm.url, llm_model="benchmark", negative_count=2)
        report = benchmark(muddled, settings, negative_source="auto")
    assert negatives(report)["apple"] == {"brick", "shoe"}
    assert "stood in for the LLM on 2 of 3 labels" in report.document["datasets"][0]["notes"][-1]
    assert llm.url not in json.dumps(report.document)


def test_inaturalist_takes_scientific_names_or_common_ones(tmp_path):
    for name in ["00000_K_P_C_O_F_Malus_domestica", "00001_K_P_C_O_F_Malus_fusca"]:
        class_folders(tmp_path / "2021_valid", {name: (255, 0, 0)}, count=2)
    (tmp_path / "names.tsv").write_text("Malus domestica\tapple\n")
    root = f"inaturalist:{tmp_path}"
    assert set(negatives(benchmark(root))) == {"Malus domestica", "Malus fusca"}
    report = benchmark(root, common_names=str(tmp_path / "names.tsv"))
    assert negatives(report) == {"apple": {"malus fusca"}, "Malus fusca": {"apple"}}
    (dataset,) = report.document["datasets"]
    assert dataset["sampling"] == "hierarchical"
    assert "1 of 2 taxa have no common name." in dataset["notes"]
    with fake_llm('["apple"]', '["crabapple"]') as llm:
        for _ in range(2):
            report = benchmark(root, replace(SETTINGS, llm_url=llm.url), common_names="llm")
            assert set(negatives(report)) == {"apple", "crabapple"}
        assert len(llm.requests) == 2


def test_a_point_of_a_sweep_is_the_run_with_that_setting(muddled):
    def f1(method, settings=SETTINGS, **options):
        report = benchmark(muddled, settings, methods=(method,), **options)
        return report.document["results"][0]["macro_f1"]

    sweeps = benchmark(muddled, methods=("anp_ft",), sweeps=("all",)).document["sweeps"]
    assert tuple(sweeps) == SWEEPS
    curves = {
        name: {each["value"]: each["macro_f1"] for each in sweeps[name]} for name in SWEEPS[:6]
    }
    assert curves["positive_rate"][0.01] == f1("anp_ft", positive_rate=0.01)
    assert (curves["alpha"][0], curves["alpha"][1]) == (f1("ft"), f1("anp"))
    assert curves["negative_count"] == {
        count: f1("anp_ft", replace(SETTINGS, negative_count=count)) for count in (1, 2)
    }
    assert curves["shots"] == {shots: f1("one_class_svm", shots=shots) for shots in (1, 2, 5)}
    threshold, found = list(curves["fixed_threshold"].items())[12]
    assert found == f1("ft", replace(SETTINGS, fixed_threshold=threshold))
    assert not curves["level"]
    assert sum(sweeps["best_thresholds"][0]["counts"]) == 30
    positives, others = (np.average(e["edges"][1:], weights=e["counts"]) for e in sweeps["scores"])
    assert positives > others


def test_the_level_sweep(tmp_path):
    report = benchmark(class_folders(tmp_path, NESTED), methods=("ft",), sweeps=("level",))
    fine, coarse = report.document["sweeps"]["level"]
    # The encoder knows three of the leaves, and neither 'food' nor 'ware'.
    assert (fine["value"], coarse["value"], coarse["macro_f1"]) == (0, 1, 33.33)
    assert fine["macro_f1"] > 50


def test_the_paper_is_comparable_only_with_its_model_and_data(tmp_path, monkeypatch):
    class_folders(tmp_path / "eurosat/2750")
    calibration = tmp_path / "calibration.json"
    fitted = {"datasets": [{"layout": "imagenet"}]}
    Calibration("any", "paint", SETTINGS.template, 0.5, fitted).save(calibration)
    papers = Settings(model=paper.MODELS[0], calibration=str(calibration))

    def compared(settings, **options):
        options = {"tasks": 1000, "methods": ("anp_ft",), **options}
        return benchmark(f"eurosat:{tmp_path}", settings, **options).document["datasets"][0][
            "paper"
        ]

    assert compared(papers)["differences"] == ["data"]
    monkeypatch.setitem(paper._IMAGE_COUNTS, "eurosat", 12)
    same = compared(papers)
    assert (same["comparable"], same["macro_f1"]) == (True, 65.33)
    other = compared(SETTINGS, tasks=5, negative_source="lexicon")
    assert (other["comparable"], other["macro_f1"]) == (False, 59.72)
    assert other["differences"] == ["model", "negatives", "calibration", "protocol"]


def test_the_report_is_self_contained_and_labels_stay_text(muddled, tmp_path):
    (muddled / "labels.tsv").write_text("apple\t=1+1\ncucumber\t<script>x\nmug\tmug\n")
    out = tmp_path / "out"
    sweeps = ("negative_count", "best_thresholds", "scores")
    report = benchmark(muddled, out=str(out), methods=("anp_ft",), sweeps=sweeps)
    assert json.loads((out / "report.json").read_text()) == report.document
    page = (out / "report.html").read_text()
    assert "<script" not in page
    assert "Asked: <b>&lt;script&gt;x</b>" in page
    sources = re.findall(r'(?:src|href)="(.{15})', page)
    assert set(sources) == {"data:image/png;", "data:image/jpeg"}
    assert sources.count("data:image/png;") == len(sweeps)
    with (out / "labels.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [row["label"] for row in rows] == ["'=1+1", "<script>x", "mug"]
    mean = sum(int(row["tasks"]) * float(row["macro_f1"]) for row in rows) / 30
    assert mean == pytest.approx(report.document["results"][0]["macro_f1"], abs=0.02)


def test_the_page_shows_the_mistakes_and_nothing_else(tmp_path):
    root = class_folders(tmp_path / "set")
    paint(root / "apple/green.png", (0, 255, 0))
    benchmark(root, out=str(tmp_path))
    page = (tmp_path / "report.html").read_text()
    shown = re.findall(r'title="(.*?)".*?Asked: <b>(\w+)</b><br>Shows: (\w+)', page, re.DOTALL)
    assert shown == [("green.png", "cucumber", "apple"), ("green.png", "apple", "apple")]


def test_guarded_follows_the_sweeps_and_its_batches_change_nothing(
    muddled, encoder, tmp_path, monkeypatch
):
    weights = dict.fromkeys(PICTURE_EVIDENCE + BOX_EVIDENCE, 0.0) | {"rule_margin": 0.1}
    guard = GuardWeights(ImageSpace(np.zeros(128), np.eye(128)[:1], np.ones(2)), weights)
    digest = benchmark(muddled).document["datasets"][0]["digest"]
    provenance, file = {"datasets": [{"digest": digest}]}, tmp_path / "guard.json"
    Calibration("fake", encoder.fingerprint, SETTINGS.template, 0.5, provenance, guard).save(file)
    monkeypatch.setattr("zsoc_ros.papers.one_class.methods._GUARD_BATCH", 7)
    # This guard is the rule again, so the two must agree wherever a sweep goes.
    document = benchmark(
        muddled,
        replace(SETTINGS, calibration=file, min_score=0.5),
        methods=("anp_ft", "guarded"),
        negative_source="lexicon",
        sweeps=("alpha", "negative_count"),
    ).document
    for points in document["sweeps"].values():
        f1 = [point["macro_f1"] for point in points]
        assert f1[::2] == f1[1::2] and len(set(f1)) > 1
    notes = " ".join(document["datasets"][0]["notes"])
    assert "min_score of 0.5" in notes and "The guard was fitted on these pictures" in notes
