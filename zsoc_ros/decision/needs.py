"""Which boxes are worth a crop, by the evidence that the detectors have already given."""

from collections.abc import Sequence
from functools import lru_cache

from zsoc_ros.core.frames import Need, Proposal, Source
from zsoc_ros.core.targets import AnyTarget, Target, open_queries
from zsoc_ros.targets.wordnet import wordnet

# Few of the open detector's boxes under this are accepted, so they can wait.
_LIKELY_OPEN_LOGIT = -2.4


class Needs:
    """With no `class_names`, a box's class says nothing."""

    def __init__(self, sought: Sequence[AnyTarget], class_names: tuple[str, ...]) -> None:
        asked = open_queries(sought)
        self._class_names = class_names
        # What a label relates to needs a crop only for its attributes.
        others = (each for it in sought for each in it.relations if each.kind != "with")
        self._things = (
            *(it.thing for it in sought if isinstance(it, Target)),
            *(it.thing for it in others if it.contrasts),
        )
        self._wants_all = not (sought and class_names) or not all(
            isinstance(it, Target) and (it.label in asked or _is_covered(it.thing, class_names))
            for it in sought
        )

    def __call__(self, proposal: Proposal) -> Need:
        if not (logits := proposal.open_logits.values()):
            return self._by_class(proposal)
        by_logit = Need.URGENT if max(logits) >= _LIKELY_OPEN_LOGIT else Need.SPARE
        return (
            by_logit if proposal.source is Source.OPEN else max(by_logit, self._by_class(proposal))
        )

    def _by_class(self, proposal: Proposal) -> Need:
        if self._wants_all or proposal.source is Source.ONLY_FRAME:
            return Need.SPARE if proposal.source.is_fallback else Need.URGENT
        if not proposal.source.localized:
            return Need.NONE
        names = (proposal.detector_class, *proposal.other_classes)
        is_wanted = any(_may_be(name, self._things, self._class_names) for name in names)
        return Need.URGENT if is_wanted else Need.NONE


@lru_cache(maxsize=1024)
def _is_covered(thing: str, class_names: tuple[str, ...]) -> bool:
    return wordnet().is_covered(thing, class_names)


@lru_cache(maxsize=4096)
def _may_be(name: str | None, things: tuple[str, ...], class_names: tuple[str, ...]) -> bool:
    return (
        name is None
        or name not in class_names
        or any(wordnet().are_related(name, it) for it in things)
    )
