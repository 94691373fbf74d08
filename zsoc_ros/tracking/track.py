"""One object over time: where it is, what the detectors say of it, and its clearest crops."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from zsoc_ros.core.arrays import Doubles, Floats
from zsoc_ros.core.boxes import Box, clip_box
from zsoc_ros.core.frames import Frame, Need, Observation, Proposal
from zsoc_ros.tracking.appearance import Appearance, Thumbnail
from zsoc_ros.tracking.colours import borrowed_colours
from zsoc_ros.tracking.motion import Step

# A box that has changed by this much shows something else. Before a camera that stands, it is
# enough that it changes by the second more than twice what it usually does.
_OTHER_CHANGE, _SUDDEN_CHANGE = 0.6, 0.25
_SAME_OBJECT_COSINE = 0.8
_LEAST_IN_VIEW = 0.3
# A look counts while it is at least this share as clear as the clearest.
_MOST_LOOKS, _LEAST_CLARITY = 3, 0.5
MEMORY_S = 2.0
"""How long a detector's word holds, and in what time a look's clarity fades by half."""
# In log-odds under min_score. Such a track is held on to, though a detector misses it.
_NEAR_MISS = 2.0


class Glimpse(NamedTuple):
    """A box in a frame, which may yet be cropped."""

    step: Step
    proposal: Proposal
    beside: Sequence[Proposal] = ()
    """All the boxes of that frame."""

    @property
    def clarity(self) -> float:
        return self.step.sharpness * math.sqrt(self.proposal.box.area)


class Look(NamedTuple):
    """A glimpse that was embedded."""

    embedding: Floats
    time_s: float
    clarity: float
    appearance: Appearance
    thumbnail: Thumbnail
    borrowed_colours: tuple[str, ...]


class Track:
    """Times are on the stream's clock."""

    def __init__(self, glimpse: Glimpse, ids: Iterator[str]) -> None:
        step, found, _ = glimpse
        self.id, self._ids = next(ids) if found.source.localized else None, ids
        self.box = found.box
        """Where it should be now, whether it is in view or not."""
        self.proposal = found
        """The best of what the detectors have lately said of it."""
        self.is_shown, self.is_missed, self.is_doubted = True, False, False
        self.seen_s = self.shown_s = self.looked_s = step.now_s
        """When it was last detected, last in view, and last embedded or else new."""
        self.offer: Glimpse | None = None
        """What to crop next."""
        self.margins: dict[str, float] = {}
        """By how much, in log-odds, it last passed each label's `min_score`."""
        self.accepted: set[str] = set()
        self.was_accepted: dict[str, bool] = {}
        """By each label, in the last frame in which the track's room was known."""
        self.place: Doubles | None = None
        """Its middle in the map and half its size, once it has been accepted."""
        self._looks: list[Look] = []
        self._words: list[tuple[float, bool, Proposal]] = []
        self._found, self._is_fresh, self._jitter = found, False, 0.0
        self._appearance = self._known = Appearance(step.frame.rgb, found.box)
        """As it was last detected, and as it last was beyond doubt."""

    @property
    def is_waiting(self) -> bool:
        """It has no verdict until it is embedded."""
        return self.is_doubted or not self._looks

    @property
    def is_wanted(self) -> bool:
        return any(margin > -_NEAR_MISS for margin in self.margins.values())

    @property
    def change(self) -> float:
        """How unlike its last look it has become, from 0 to 1."""
        if self.is_waiting:
            return 1.0
        return min(self._appearance.change(self._looks[0].appearance) / _OTHER_CHANGE, 1.0)

    @property
    def gain(self) -> float:
        """How much clearer its offer is than any of its looks, from 0 to 1."""
        if not (self.offer and self.offer.clarity):
            return 0.0
        return max(1 - max((it.clarity for it in self._looks), default=0) / self.offer.clarity, 0)

    def need(self, by_detectors: Need) -> Need:
        """What has scored well is needed, whatever the detectors say of it."""
        return Need.URGENT if self.is_wanted and self.id else by_detectors

    def find(self, step: Step) -> bool:
        """Tell whether its box still shows what it did when it was detected.

        The flow's grid is too coarse for a small thing, so a wanted one is also sought close by.
        """
        if step.now_s == self.seen_s or not self._found.source.localized:
            return True
        if self._is_in(step.frame, self.box):
            return True
        if not self.is_wanted:
            return False
        near = self._appearance.found_near(step.frame.rgb, self.box)
        if is_found := self._is_in(step.frame, near):
            self.box = near
        return is_found

    def see(self, glimpse: Glimpse, *, is_followed: bool, is_complete: bool) -> None:
        """Take a detector's box. The flow vouches for one that `is_followed`."""
        step, found, _ = glimpse
        last, self._appearance = self._appearance, Appearance(step.frame.rgb, found.box)
        was_doubted = self.is_doubted
        if found.source.localized:
            usual = _OTHER_CHANGE if step.is_moving else _SUDDEN_CHANGE + 2 * self._jitter
            has_jumped = self._appearance.change(self._known) > min(usual, _OTHER_CHANGE)
            judged = self._looks[0].appearance if self._looks else self._known
            has_faded = self._appearance.colour_change(judged) > _OTHER_CHANGE
            self.is_doubted = has_faded or (has_jumped and (was_doubted or not is_followed))
        if was_doubted or self.is_doubted:
            self.offer = None  # It may show another object.
        self._jitter = (self._jitter + self._appearance.change(last)) / 2
        self._known = self._known if self.is_doubted else self._appearance
        self._found, self.seen_s, self.is_missed = found, step.now_s, False
        # The quick detector's word does not outdate the open one's.
        self._words = [(step.now_s, is_complete, found)] + [
            (time_s, was_complete, word)
            for time_s, was_complete, word in self._words
            if step.now_s - time_s <= MEMORY_S or was_complete > is_complete
        ]
        self.proposal = _best_of([word for *_, word in self._words])
        if self.offer is None or self._is_clearer(glimpse, self.offer):
            self.propose(glimpse)

    def doubt_if_changed(self, step: Step) -> None:
        """For a whole frame, of which any small part may be what CLIP saw."""
        if self._looks:
            self.is_doubted = not step.thumbnail.is_still_since(self._looks[0].thumbnail)
        self.propose(Glimpse(step, self._found))

    def propose(self, glimpse: Glimpse) -> None:
        """Offer it for a crop, if that would count."""
        now_s = glimpse.step.now_s
        if self.is_waiting or all(
            it.time_s != now_s and glimpse.clarity >= _LEAST_CLARITY * _faded(it, now_s)
            for it in self._looks
        ):
            self.offer = glimpse

    def take(self, glimpse: Glimpse, embedding: Floats) -> None:
        (step, found, beside), clarity = glimpse, glimpse.clarity
        alike = [it for it in self._looks if it.embedding @ embedding >= _SAME_OBJECT_COSINE]
        if self.is_doubted:
            # It may be another object, and then nothing that was known of the last one holds.
            if self.id and self._looks and not alike:
                self.id, self.place = next(self._ids), None
            alike, self._words, self.proposal = [], self._words[:1], self._found
        appearance = Appearance(step.frame.rgb, found.box)
        colours = borrowed_colours(step.frame.rgb, found, beside)
        new = Look(embedding, step.now_s, clarity, appearance, step.thumbnail, colours)
        alike.sort(key=lambda it: -_faded(it, step.now_s))
        clear = [it for it in alike if _faded(it, step.now_s) >= _LEAST_CLARITY * clarity]
        self._looks = [new, *clear][:_MOST_LOOKS]
        self.looked_s, self.offer, self._known = step.now_s, None, self._appearance
        self.is_doubted, self._is_fresh = False, True

    def shown(self, size: tuple[int, int]) -> Proposal:
        found, box = self._found, clip_box(self.box, *size) or self.box
        outline = found.outline
        if outline and self.box != found.box:
            scale, (x0, y0, *_) = self.box.width / found.box.width, found.box
            outline = tuple(
                (self.box.x0 + (x - x0) * scale, self.box.y0 + (y - y0) * scale) for x, y in outline
            )
        return replace(self.proposal, box=box, outline=outline, id=found.id or self.id)

    def observation(self, size: tuple[int, int], *, is_needed: bool) -> Observation:
        """A look is fresh in the first observation that has it."""
        is_fresh, self._is_fresh = self._is_fresh, False
        if self.is_waiting:
            return Observation(self.shown(size), None, is_skipped=not is_needed)
        newest, *earlier = self._looks
        return Observation(
            self.shown(size),
            newest.embedding,
            tuple(it.embedding for it in earlier),
            is_fresh=is_fresh,
            borrowed_colours=newest.borrowed_colours,
        )

    def _is_in(self, frame: Frame, box: Box) -> bool:
        inside = clip_box(box, *frame.size)
        if inside is None or inside.area < _LEAST_IN_VIEW * box.area:
            return False
        then = self._appearance.part(inside, box)
        return Appearance(frame.rgb, inside).change(then) <= _OTHER_CHANGE

    def _is_clearer(self, new: Glimpse, old: Glimpse) -> bool:
        return new.clarity >= old.clarity * _fading(new.step.now_s - old.step.now_s)


def _fading(age_s: float) -> float:
    return float(0.5 ** (age_s / MEMORY_S))


def _faded(look: Look, now_s: float) -> float:
    return look.clarity * _fading(now_s - look.time_s)


def _best_of(words: list[Proposal]) -> Proposal:
    """A detector doubts a blurred or cut view, so its surest word stands."""
    best = max(words, key=lambda it: (it.source.is_classified, it.confidence))
    logits: dict[str, float] = {}
    crowding: dict[str, float] = {}
    for word in words:
        for label, logit in word.open_logits.items():
            if logit > logits.get(label, logit - 1):
                logits[label] = logit
                crowding |= {label: word.crowding[label]} if label in word.crowding else {}
    return replace(best, open_logits=logits, crowding=crowding)
