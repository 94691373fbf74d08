import json
from collections import Counter

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as reference

from zsoc_ros.core.errors import ZsocError
from zsoc_ros.papers.datasets.class_folders import Taxonomy
from zsoc_ros.papers.one_class.tasks import Sampler, ci95, task_metrics

PATHS = ["animal/bird/crow", "animal/bird/finch", "animal/cat/lion", "plant/fern", "plant/oak"]
LEAVES = [tuple(path.split("/")) for path in PATHS]


def images_of(count):
    return [leaf for leaf in LEAVES for _ in range(count)]


def under(leaf, node):
    return leaf[: len(node)] == node


@pytest.mark.parametrize(("rate", "positive_count"), [(0.01, 1), (0.29, 29), (0.5, 50)])
def test_uniform_tasks_hold_the_target_and_all_the_rest(rate, positive_count):
    images = images_of(60)
    tasks = Sampler(200, rate).draw(Taxonomy(images))
    assert tasks.queries.shape == (200, 100)
    assert set(tasks.targets) == set(LEAVES)
    assert tasks.resampled_count == 0
    for target, rows in zip(tasks.targets, tasks.queries, strict=True):
        assert len(set(rows)) == 100
        assert {images[row] for row in rows[:positive_count]} == {target}
        assert {images[row] for row in rows[positive_count:]} == set(LEAVES) - {target}


def test_small_classes_are_resampled_and_counted():
    images = sorted(images_of(60)[:-57])
    tasks = Sampler(100).draw(Taxonomy(images))
    assert tasks.resampled_count == tasks.targets.count(("plant", "oak")) > 0


def test_the_seed_decides_the_tasks_and_the_rate_leaves_the_targets():
    taxonomy = Taxonomy(images_of(5))
    first = Sampler(30, seed=1).draw(taxonomy)
    assert np.array_equal(first.queries, Sampler(30, seed=1).draw(taxonomy).queries)
    assert first.targets != Sampler(30, seed=2).draw(taxonomy).targets
    assert first.targets == Sampler(30, 0.1, seed=1, shots=2).draw(taxonomy).targets


def test_hierarchical_negatives_come_from_the_next_ancestor():
    images = images_of(3)
    tasks = Sampler(300, levels=(0, 1, 2)).draw(Taxonomy(images))
    negatives = {}
    for target, rows in zip(tasks.targets, tasks.queries, strict=True):
        assert all(under(images[row], target) for row in rows[:50])
        negatives.setdefault(target[-1], set()).update(images[row][-1] for row in rows[50:])
    assert negatives == {
        "crow": {"finch"},
        "finch": {"crow"},
        "lion": {"crow", "finch"},  # An only child.
        "fern": {"oak"},
        "oak": {"fern"},
        "bird": {"lion"},
        "cat": {"crow", "finch"},
        "plant": {"crow", "finch", "lion"},
        "animal": {"fern", "oak"},
    }


def test_siblings_and_entropy():
    taxonomy = Taxonomy(images_of(2))
    assert taxonomy.siblings(("animal", "cat", "lion")) == [("animal", "bird")]
    assert taxonomy.levels == [0, 1, 2]
    entropies = [taxonomy.entropy_bits(level) for level in taxonomy.levels]
    assert entropies == pytest.approx([np.log2(5), stats.entropy([2, 1, 2], base=2), 0])


def test_a_folder_around_everything_is_no_level():
    assert Taxonomy([("all", "a"), ("all", "b")]).levels == [0]


def test_shots_are_never_queries():
    images = images_of(4)
    for asked, given in [(2, 2), (50, 3)]:
        tasks = Sampler(20, shots=asked).draw(Taxonomy(images))
        for target, rows, shots in zip(tasks.targets, tasks.queries, tasks.shots, strict=True):
            assert len(set(shots) - set(rows)) == given
            assert {images[row] for row in shots} == {target}
    with pytest.raises(ZsocError, match="has one picture"):
        Sampler(20, shots=1).draw(Taxonomy(LEAVES))


def test_dealing_makes_each_class_the_target_equally_often():
    assert set(Counter(Sampler(20).deal(Taxonomy(images_of(2))).targets).values()) == {4}


def test_the_inaturalist_tree(shared_data):
    ranks = ("kingdom", "phylum", "class", "order", "family", "genus", "name")
    species = json.loads((shared_data / "inat2018_categories.json").read_text())
    leaves = sorted(tuple(each[rank] for rank in ranks) for each in species)
    taxonomy = Taxonomy(leaves)
    assert taxonomy.levels == list(range(7))
    for level in taxonomy.levels:
        sizes = Counter(leaf[: 7 - level] for leaf in leaves).values()
        assert taxonomy.entropy_bits(level) == pytest.approx(stats.entropy(list(sizes), base=2))
    tasks = Sampler(700, levels=tuple(taxonomy.levels)).draw(taxonomy)
    for target, level, rows in zip(tasks.targets, tasks.levels, tasks.queries, strict=True):
        assert len(target) == 7 - level
        assert [under(leaves[row], target) for row in rows] == [True] * 50 + [False] * 50
        assert all(under(leaves[row], taxonomy.family(target)) for row in rows)
    kingdoms = Counter(Sampler(2000, levels=(6,)).draw(taxonomy).targets)
    assert kingdoms["Animalia",] / 2000 == pytest.approx(4874 / 8142, abs=0.04)


@pytest.mark.parametrize("positive_count", [1, 50, 99])
def test_each_metric_agrees_with_scikit_learn(positive_count):
    truth = np.arange(100) < positive_count
    # Rounded for ties; the thresholds run from accepting all to accepting none.
    scores = np.round(np.random.default_rng(0).normal(truth, 1, (7, 100)), 1)
    accepts = scores >= np.array([-9, -1, 0, 0.5, 1, 2, 9])[:, None]
    found = task_metrics(scores, accepts, positive_count)
    for task, (score, accept) in enumerate(zip(scores, accepts, strict=True)):
        expected = {
            "macro_f1": reference.f1_score(truth, accept, average="macro"),
            "accuracy": reference.accuracy_score(truth, accept),
            "auc": reference.roc_auc_score(truth, score),
            "tpr": reference.recall_score(truth, accept),
            "fpr": 1 - reference.recall_score(~truth, ~accept),
        }
        assert {name: values[task] / 100 for name, values in found.items()} == pytest.approx(
            expected
        )


def test_the_interval_is_that_of_the_mean():
    values = np.random.default_rng(0).uniform(0, 100, 1000)
    assert ci95(values) == pytest.approx(stats.norm.interval(0.95, 0, stats.sem(values))[1], 1e-3)
