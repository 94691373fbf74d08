"""The losses on a sample of pairs. The last axis runs over one mixture's pairs."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from zsoc_ros.thresholds.curves import GRID, STEP
from zsoc_ros.thresholds.training.batches import Pairs


def balanced_loss(logits: Tensor, pairs: Pairs) -> Tensor:
    """Cross-entropy, averaged apart over the same-class pairs and over the others.

    That treats half of all pairs as same-class. Taking the true odds off the logits here
    corrects for it, so that what the network gives is a probability as it stands.
    """
    same, other = pairs.weights * pairs.same, pairs.weights * (1 - pairs.same)
    same_total, other_total = same.sum(-1, keepdim=True), other.sum(-1, keepdim=True)
    errors = _cross_entropy(logits - (same_total / other_total).log(), pairs)
    return (errors * (same / same_total + other / other_total)).sum(-1).mean()


def plain_loss(logits: Tensor, pairs: Pairs) -> Tensor:
    return (_cross_entropy(logits, pairs) * pairs.weights).sum(-1).mean()


def curve_loss(logits: Tensor, pairs: Pairs) -> Tensor:
    """The area between the estimated and the true TPR curve, plus that for the TNR."""
    chances, loss = logits.sigmoid(), torch.zeros(())
    for estimated, true in ((chances, pairs.same), (1 - chances, 1 - pairs.same)):
        gaps = _shares(estimated * pairs.weights) - _shares(true * pairs.weights)
        by_bin = gaps.new_zeros(*gaps.shape[:-1], len(GRID)).scatter_add(-1, pairs.bins, gaps)
        loss = loss + STEP * by_bin.cumsum(-1).abs().sum(-1).mean()
    return loss


def _cross_entropy(logits: Tensor, pairs: Pairs) -> Tensor:
    return binary_cross_entropy_with_logits(logits, pairs.same, reduction="none")


def _shares(weights: Tensor) -> Tensor:
    return weights / weights.sum(-1, keepdim=True).clamp_min(1e-12)
