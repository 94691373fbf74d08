"""Compares the product's accepts with those of the untracked float32 reference."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from zsoc_ros.core.boxes import iou
from zsoc_ros.core.frames import Frame
from zsoc_ros.evaluation.speed.timing import Accept, Footage, accepts_in
from zsoc_ros.models.encoders.caching_encoder import CachingEncoder
from zsoc_ros.perception.finder import Finder
from zsoc_ros.settings import Settings

BRIEF_FRAMES = 5
_SAME_BOX_IOU = 0.5


@dataclass
class Agreement:
    accepted: int = 0
    """Boxes of the sampled frames that either accepts."""
    differing: int = 0
    lasting: int = 0
    """Those of `differing` that differ for more than `BRIEF_FRAMES` frames running."""


def run_reference(
    settings: Settings,
    footage: Sequence[Footage],
    samples: Sequence[set[int]],
    accepts: Sequence[Sequence[list[Accept]]],
) -> list[Agreement]:
    settings = replace(settings, runtime="torch", device="cpu", threads=0)
    finder, agreements = Finder(settings, encoder=CachingEncoder(settings)), []
    stills = finder.stills()
    for piece, sample, ours in zip(footage, samples, accepts, strict=True):
        finder.clear_targets()
        for request in piece.requests:
            finder.apply(request, add=True)
        comparison = Comparison(ours, lambda frame: accepts_in(stills.process(frame).result))
        reach = BRIEF_FRAMES if piece.recording else 0
        agreements.append(comparison.run(piece.frames(settings), sample, reach))
    return agreements


class Comparison:
    """The reference is slow, so it sees a sample, and the frames around each difference in it."""

    def __init__(
        self, ours: Sequence[list[Accept]], reference: Callable[[Frame], list[Accept]]
    ) -> None:
        self._ours, self._reference = ours, reference
        self._frames: dict[int, Frame] = {}
        self._differences: dict[int, list[tuple[Accept, bool]]] = {}

    def run(self, frames: Iterable[Frame], sample: set[int], reach: int) -> Agreement:
        agreement, last = Agreement(), len(self._ours) - 1
        for number, frame in enumerate(frames):
            self._frames[number] = frame
            self._frames.pop(number - 2 * reach - 1, None)
            for sampled in (it for it in sample if min(it + reach, last) == number):
                differences = self._differences_in(sampled)
                missed_count = sum(not is_ours for _, is_ours in differences)
                agreement.accepted += len(self._ours[sampled]) + missed_count
                agreement.differing += len(differences)
                if reach:
                    agreement.lasting += sum(self._lasts(sampled, *each) for each in differences)
        return agreement

    def _differences_in(self, number: int) -> list[tuple[Accept, bool]]:
        """Return what only one side accepts, and whether that side is ours."""
        if number not in self._differences:
            ours, theirs = self._ours[number], self._reference(self._frames[number])
            self._differences[number] = [
                (accept, own is ours)
                for own, others in ((ours, theirs), (theirs, ours))
                for accept in own
                if not any(_overlap(accept, other) >= _SAME_BOX_IOU for other in others)
            ]
        return self._differences[number]

    def _lasts(self, number: int, accept: Accept, is_ours: bool) -> bool:
        length = 1
        for step in (-1, 1):
            at, latest = number + step, accept
            while length <= BRIEF_FRAMES and at in self._frames:
                alike = [it for it, side in self._differences_in(at) if side == is_ours]
                if not (alike := [it for it in alike if _overlap(it, latest)]):
                    break
                at, latest, length = at + step, alike[0], length + 1
        return length > BRIEF_FRAMES


def _overlap(a: Accept, b: Accept) -> float:
    return iou(a.box, b.box) if (a.label, a.localized) == (b.label, b.localized) else 0.0
