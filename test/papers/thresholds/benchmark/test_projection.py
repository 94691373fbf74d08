import numpy as np
import pytest
import torch
from sklearn.metrics import average_precision_score
from support.clusters import clouds

from zsoc_ros.papers.thresholds.benchmark import projection


def test_smooth_ap_becomes_the_mean_average_precision_as_it_cools(monkeypatch):
    monkeypatch.setattr(projection, "_TEMPERATURE", 1e-7)
    # One class is smaller, and one has a single member, which is no query.
    data = clouds(5, 4, spread=2.5).take(np.arange(1, 17))
    precisions = []
    for row in range(15):
        others = data.take(np.delete(np.arange(16), row))
        same, cosines = others.labels == data.labels[row], others.vectors @ data.vectors[row]
        precisions.append(average_precision_score(same, cosines))
    assert np.mean(precisions) < 0.9
    smooth = projection.smooth_ap(torch.from_numpy(data.vectors), torch.from_numpy(data.labels))
    assert float(smooth) == pytest.approx(np.mean(precisions), abs=1e-4)
