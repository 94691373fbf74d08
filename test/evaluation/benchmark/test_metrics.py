import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as reference

from zsoc_ros.evaluation.benchmark.metrics import ci95, task_metrics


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
