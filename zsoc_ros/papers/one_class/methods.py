"""The classifiers that are compared. To add one, write its function and list it in `METHODS`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from zsoc_ros.core import rules
from zsoc_ros.core.arrays import Floats, Indices
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.labels import prompt
from zsoc_ros.core.targets import Target
from zsoc_ros.settings import Settings

# The launch file lists the methods, on a Python that lacks what these need.
if TYPE_CHECKING:
    from zsoc_ros.decision.decider import Decider
    from zsoc_ros.models.calibration import Calibration, GuardWeights
    from zsoc_ros.models.encoders.encoder import Encoder
    from zsoc_ros.papers.one_class.negatives import Retriever
    from zsoc_ros.targets.lexicon import Lexicon

NEGATED_TEMPLATE = "a photo of no {}"
ONE_CLASS_SVM = "one_class_svm"
# The guard holds each image against the whole lexicon, and the queries may be most of a data set.
_GUARD_BATCH = 500


@dataclass(frozen=True)
class Context:
    """What a method can draw on, beside the queries."""

    settings: Settings
    calibration: "Calibration | None"
    encoder: "Encoder"
    lexicon: "Lexicon"
    retriever: "Retriever"

    @property
    def fixed(self) -> float:
        from zsoc_ros.decision.decider import fixed_threshold

        return fixed_threshold(self.settings, self.calibration)

    @cached_property
    def guard(self) -> "Decider":
        from zsoc_ros.decision.decider import Decider

        fitted_guard(self.settings, self.calibration)
        settings = replace(self.settings, rule="anp_ft", guard=True)
        return Decider(settings, self.calibration, self.lexicon)


class Queries(NamedTuple):
    """The query images of all tasks with one target. A method judges each image alone."""

    target: Target
    images: Floats
    rows: Indices
    """Where `images` lie in the data set."""
    shots: Floats
    """Examples of the target. Empty unless the method uses shots."""


class Verdicts(NamedTuple):
    scores: Floats
    """On any scale; higher is more like the target."""
    accepts: NDArray[np.bool_]


class Method(NamedTuple):
    decide: Callable[[Context, Queries], Verdicts]
    uses: tuple[str, ...] = ()
    """Which of `alpha`, `fixed_threshold`, `guard`, `negatives` and `shots` it depends on."""


def fitted_guard(settings: Settings, calibration: "Calibration | None") -> "GuardWeights":
    if calibration is None or calibration.guard is None:
        raise ZsocError(f"{settings.model} has no fitted guard; fit one with zsoc calibrate")
    return calibration.guard


def _against(thresholds: Floats, queries: Queries) -> Verdicts:
    similarity = queries.images @ queries.target.vector
    return Verdicts(similarity - thresholds, rules.accepts(similarity, thresholds))


def _rule(rule: rules.Rule, context: Context, queries: Queries) -> Verdicts:
    fixed = context.fixed if rules.needs_fixed_threshold(rule) else None
    negatives, alpha = queries.target.negative_vectors, context.settings.alpha
    return _against(rules.thresholds(rule, queries.images, negatives, fixed, alpha), queries)


def _guarded(context: Context, queries: Queries) -> Verdicts:
    parts = [
        context.guard.decide_on_photos(queries.images[at : at + _GUARD_BATCH], queries.target)
        for at in range(0, len(queries.images), _GUARD_BATCH)
    ]
    return Verdicts(*map(np.concatenate, zip(*parts, strict=True)))


def _negated_prompt(rule: rules.Rule, context: Context, queries: Queries) -> Verdicts:
    negated = context.encoder.embed_texts([prompt(NEGATED_TEMPLATE, queries.target.label)])
    target = replace(queries.target, negative_vectors=negated)
    return _rule(rule, context, queries._replace(target=target))


def _retrieved_words(context: Context, queries: Queries) -> Verdicts:
    return _against(context.retriever.thresholds(queries.target.label, queries.rows), queries)


def _retrieved_words_ft(context: Context, queries: Queries) -> Verdicts:
    adaptive = context.retriever.thresholds(queries.target.label, queries.rows)
    return _against(rules.with_ft(adaptive, context.fixed, context.settings.alpha), queries)


def _one_class_svm(_context: Context, queries: Queries) -> Verdicts:
    from sklearn.svm import OneClassSVM

    # The paper gives no hyperparameters, so these are scikit-learn's own.
    scores = OneClassSVM().fit(queries.shots).decision_function(queries.images)
    return Verdicts(scores, scores >= 0)


_WITH_FT = ("alpha", "fixed_threshold")
METHODS = {
    "ft": Method(partial(_rule, "ft"), ("fixed_threshold",)),
    "mnp": Method(partial(_rule, "mnp"), ("negatives",)),
    "anp": Method(partial(_rule, "anp"), ("negatives",)),
    "mnp_ft": Method(partial(_rule, "mnp_ft"), ("negatives", *_WITH_FT)),
    "anp_ft": Method(partial(_rule, "anp_ft"), ("negatives", *_WITH_FT)),
    "guarded": Method(_guarded, ("negatives", "guard", *_WITH_FT)),
    "negated_prompt": Method(partial(_negated_prompt, "mnp")),
    "negated_prompt_ft": Method(partial(_negated_prompt, "mnp_ft"), _WITH_FT),
    "retrieved_words": Method(_retrieved_words),
    "retrieved_words_ft": Method(_retrieved_words_ft, _WITH_FT),
    ONE_CLASS_SVM: Method(_one_class_svm, ("shots",)),
}
