"""Each task's metrics, in percent. Arrays have a row for each task, with its positives first."""

import numpy as np
from numpy.typing import NDArray

from zsoc_ros.core import rules
from zsoc_ros.core.arrays import Floats

Percents = NDArray[np.float64]
METRICS = ("macro_f1", "accuracy", "auc", "tpr", "fpr")


def macro_f1(accepts: NDArray[np.bool_], positive_count: int) -> Percents:
    true_accepts = accepts[:, :positive_count].sum(axis=1)
    true_rejects = (~accepts[:, positive_count:]).sum(axis=1)
    errors = accepts.shape[1] - true_accepts - true_rejects
    f1_positive = 2 * true_accepts / (2 * true_accepts + errors)
    f1_negative = 2 * true_rejects / (2 * true_rejects + errors)
    return np.asarray(100 * (f1_positive + f1_negative) / 2)


def auc(scores: Floats, positive_count: int) -> Percents:
    """The chance that a positive outscores a negative, with a tie as half."""
    positives, negatives = scores[:, :positive_count, None], scores[:, None, positive_count:]
    wins, ties = positives > negatives, positives == negatives
    return np.asarray(100 * (wins.mean(axis=(1, 2)) + ties.mean(axis=(1, 2)) / 2))


def task_metrics(
    scores: Floats, accepts: NDArray[np.bool_], positive_count: int
) -> dict[str, Percents]:
    is_positive = np.arange(accepts.shape[1]) < positive_count
    return {
        "macro_f1": macro_f1(accepts, positive_count),
        "accuracy": 100 * (accepts == is_positive).mean(axis=1),
        "auc": auc(scores, positive_count),
        "tpr": 100 * accepts[:, is_positive].mean(axis=1),
        "fpr": 100 * accepts[:, ~is_positive].mean(axis=1),
    }


def ci95(values: Percents) -> float:
    """Half the width of the 95% interval of the mean over tasks."""
    return float(1.96 * values.std(ddof=1) / np.sqrt(len(values)))


def f1_by_threshold(similarities: Floats, positive_count: int, thresholds: Floats) -> Percents:
    """Return the macro F1 of each task (rows) under each fixed threshold (columns)."""
    columns = [macro_f1(rules.accepts(similarities, each), positive_count) for each in thresholds]
    return np.stack(columns, axis=1)
