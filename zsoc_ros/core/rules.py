"""The decision rules of Bendou et al. (2024), Eqs. 1 to 4.

Images and texts are unit vectors, one to a row, so a dot product is the paper's cosine s(x, t).
"""

from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from zsoc_ros.core.arrays import Floats, unit

Rule = Literal["ft", "mnp", "anp", "mnp_ft", "anp_ft"]
RULES: tuple[Rule, ...] = get_args(Rule)


def accepts(similarity: Floats, threshold: Floats) -> NDArray[np.bool_]:
    """Eq. 1."""
    return similarity >= threshold


def mnp(images: Floats, negatives: Floats) -> Floats:
    """Eq. 2, multiple negative prototypes: the similarity of the nearest negative."""
    return np.asarray((images @ negatives.T).max(axis=1))


def anp(images: Floats, negatives: Floats) -> Floats:
    """Eq. 3, average negative prototype: the similarity of the negatives' mean direction."""
    return images @ unit(negatives.mean(axis=0))


def with_ft(adaptive: Floats, fixed: float, alpha: float) -> Floats:
    """Eq. 4: an adaptive threshold drawn towards the fixed one."""
    return np.asarray(alpha * adaptive + (1 - alpha) * fixed, dtype=np.float32)


def needs_fixed_threshold(rule: Rule) -> bool:
    return rule.endswith("ft")


def thresholds(
    rule: Rule, images: Floats, negatives: Floats, fixed: float | None, alpha: float
) -> Floats:
    """Return the similarity that each image must reach under `rule`."""
    adaptive = mnp if rule.startswith("mnp") else anp
    if not needs_fixed_threshold(rule):
        return adaptive(images, negatives)
    if fixed is None:
        raise ValueError(f"rule {rule} needs a fixed threshold")
    if rule == "ft":
        return np.full(len(images), fixed, dtype=np.float32)
    return with_ft(adaptive(images, negatives), fixed, alpha)
