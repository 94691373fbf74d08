import numpy as np
import pytest

from zsoc_ros.papers.thresholds.benchmark.job import CORRUPTIONS, corrupt


@pytest.mark.parametrize("name", CORRUPTIONS)
def test_a_corruption_repeats_and_leaves_the_picture_recognisable(name):
    rgb = np.random.default_rng(0).integers(256, size=(8, 8, 3), dtype=np.uint8)
    rgb = rgb.repeat(16, axis=0).repeat(16, axis=1)
    changed = corrupt(rgb, name)
    assert np.array_equal(changed, corrupt(rgb, name))
    assert 0.7 < np.corrcoef(rgb.ravel(), changed.ravel())[0, 1] < 0.99
