"""Eqs. 1 to 4 against values worked out on paper."""

import numpy as np
import pytest

from zsoc_ros.core import rules

IMAGES = np.array([[0.6, 0.8, 0.0], [0.8, 0.0, 0.6], [0.0, 0.6, 0.8]], dtype=np.float32)
TARGET = np.array([1.0, 0.0, 0.0], dtype=np.float32)
# Their mean points along (0, 1, 1), so ANP is (y + z) / sqrt(2).
NEGATIVES = np.array([[0.0, 1.0, 0.0], [0.0, 0.0, 1.0]], dtype=np.float32)


@pytest.mark.parametrize(
    ("rule", "thresholds", "accepted"),
    [
        ("ft", [0.7, 0.7, 0.7], [False, True, False]),
        ("mnp", [0.8, 0.6, 0.8], [False, True, False]),
        ("anp", [0.565685, 0.424264, 0.989949], [True, True, False]),
        ("mnp_ft", [0.725, 0.675, 0.725], [False, True, False]),
        ("anp_ft", [0.666421, 0.631066, 0.772487], [False, True, False]),
    ],
)
def test_each_rule(rule, thresholds, accepted):
    found = rules.thresholds(rule, IMAGES, NEGATIVES, fixed=0.7, alpha=0.25)
    assert found == pytest.approx(thresholds, abs=1e-6)
    assert rules.accepts(IMAGES @ TARGET, found).tolist() == accepted


def test_a_similarity_on_the_threshold_is_accepted():
    assert rules.accepts(np.float32([0.5]), np.float32([0.5])).all()


def test_only_the_ft_rules_need_a_fixed_threshold():
    assert rules.thresholds("mnp", IMAGES, NEGATIVES, None, 0.5)[0] == pytest.approx(0.8)
    with pytest.raises(ValueError, match="fixed threshold"):
        rules.thresholds("anp_ft", IMAGES, NEGATIVES, None, 0.5)
