"""Several labels side by side, so that twenty cost little more than one."""

from collections.abc import Sequence

import numpy as np

from zsoc_ros.core.arrays import Floats
from zsoc_ros.core.targets import Target
from zsoc_ros.guard.kin import Kin


class Panel:
    """The first axis of every array is the target."""

    def __init__(self, targets: Sequence[Target], kin: Sequence[Kin]) -> None:
        self.targets = tuple(targets)
        self.labels = tuple(target.label for target in targets)
        self.kin = Kin(*map(np.stack, zip(*kin, strict=True)))
        self.vectors = np.stack([target.vector for target in targets])
        # A shorter list repeats its last negative, which changes no maximum.
        rows = np.arange(max(len(target.negative_vectors) for target in targets))
        self._negatives = np.stack(
            [it.negative_vectors.take(rows, 0, mode="clip") for it in targets]
        )

    def to_negatives(self, images: Floats) -> Floats:
        """Return the cosines, as targets x images x negatives."""
        cosines = self._negatives.reshape(-1, images.shape[1]) @ images.T
        return cosines.reshape(len(self.targets), -1, len(images)).transpose(0, 2, 1)
