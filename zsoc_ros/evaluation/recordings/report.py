"""An evaluation's figures, as report.json holds them."""

from dataclasses import asdict, dataclass
from functools import cached_property
from statistics import fmean, median
from typing import Any

import numpy as np

from zsoc_ros import __version__
from zsoc_ros.core.targets import ExampleTarget
from zsoc_ros.evaluation.recordings.metrics import Counts, TargetMetrics, ratio, rounded
from zsoc_ros.evaluation.recordings.min_score import (
    RateThreshold,
    Recommendation,
    min_score_for_rate,
    recommend,
)
from zsoc_ros.evaluation.recordings.options import Options
from zsoc_ros.evaluation.recordings.planning import Plan
from zsoc_ros.evaluation.recordings.scoring import ClipScorer, Span
from zsoc_ros.settings import DECLARATIONS, MEMORY_SETTINGS, Settings

FORMAT_VERSION = 1
# A report is passed around, and a URL may hold a password.
_NOT_REPORTED = ("target", "negatives", "targets_file", "llm_url", *MEMORY_SETTINGS)


@dataclass(frozen=True)
class Report:
    options: Options
    settings: Settings
    plan: Plan
    scorer: ClipScorer

    @cached_property
    def recommendations(self) -> list[Recommendation]:
        starts = [span.frames.start for span in self.scorer.spans]
        idle = Recommendation(None, why_min_score_is_idle(self.settings))
        return [
            recommend(it, starts) if it.heeds_min_score else idle for it in self.scorer.per_target
        ]

    @cached_property
    def budgets(self) -> list[RateThreshold | None]:
        rate, tracks = (
            self.options.false_per_minute,
            [it.false_tracks for it in self.scorer.per_target],
        )
        return [min_score_for_rate(it.peaks, it.minutes, rate) if rate else None for it in tracks]

    @cached_property
    def duration_s(self) -> float:
        return sum(span.duration_s for span in self.scorer.spans)

    @property
    def failure(self) -> str:
        """Why the run fails as a regression test, or nothing."""
        scores = {metrics.target.label: metrics.counts.f1 for metrics in self.scorer.per_target}
        limit = self.options.fail_under
        low = [f"{label} {f1:.3f}" for label, f1 in scores.items() if f1 is not None and f1 < limit]
        causes = [f"F1 is under {limit:g}: {', '.join(low)}"] if low else []
        pairs = zip(scores, self.budgets, strict=True)
        if unmet := [label for label, budget in pairs if budget and not budget.min_score]:
            causes.append(f"no min_score is known to keep the rate for {', '.join(unmet)}")
        return "; ".join(causes)

    @cached_property
    def document(self) -> dict[str, Any]:
        scorer, per_target = self.scorer, self.scorer.per_target
        pooled = Counts(*map(sum, zip(*(metrics.counts for metrics in per_target), strict=True)))
        f1s = [f1 for metrics in per_target if (f1 := metrics.counts.f1) is not None]
        rows = zip(per_target, self.recommendations, self.budgets, strict=True)
        return {
            "format_version": FORMAT_VERSION,
            "version": __version__,
            "truth": self.options.truth or None,
            "unit": "boxes" if self.plan.has_boxes else "frames",
            "frames": len(scorer.times_s),
            "frames_from_cache": scorer.reused_count,
            "duration_s": rounded(self.duration_s or None),
            "latency_ms": _latency_ms(np.array(scorer.latencies_s)),
            "overall": pooled.to_json() | {"macro_f1": rounded(fmean(f1s) if f1s else None)},
            "targets": [self._target(*row) for row in rows],
            "recordings": [self._recording(span) for span in scorer.spans if span.clip.recording],
            "skipped": self.plan.skipped,
            "notes": self.plan.notes,
            "selection": asdict(self.options.selection),
            "settings": {
                name: getattr(self.settings, name)
                for name, declaration in DECLARATIONS.items()
                if not declaration.node_only and name not in _NOT_REPORTED
            }
            # `auto` differs from true only in what is published.
            | {"whole_frame": self.settings.whole_frame is not False},
        }

    def _target(
        self, metrics: TargetMetrics, recommendation: Recommendation, budget: RateThreshold | None
    ) -> dict[str, Any]:
        counts, delays_s, watched_s = metrics.counts, metrics.first_finds_s, self.scorer.watched_s
        is_timed = any(span.clip.recording for span in self.scorer.spans)
        return {
            "label": metrics.target.label,
            **counts.to_json(),
            "never_boxed": metrics.never_boxed,
            "boxed_but_rejected": counts.false_negatives - metrics.never_boxed,
            "rejections": dict(metrics.rejections.most_common()),
            "whole_frame_true": metrics.whole_frame_true if self.plan.has_boxes else None,
            "whole_frame_false": metrics.whole_frame_false if self.plan.has_boxes else None,
            "false_finds_per_minute": rounded(ratio(60 * metrics.false_episodes, watched_s)),
            "appearances": metrics.appearances if is_timed else None,
            "appearances_found": len(delays_s) if is_timed else None,
            "time_to_first_find_s": rounded(median(delays_s)) if delays_s else None,
            "negatives": metrics.target.negatives,
            "distance": metrics.target.distance
            if isinstance(metrics.target, ExampleTarget)
            else None,
            "min_score": metrics.min_score if metrics.heeds_min_score else None,
            "recommendation": recommendation.to_json(),
            "budget": budget and budget.to_json(),
        }

    def _recording(self, span: Span) -> dict[str, Any]:
        recording, frames = span.clip.recording, span.frames
        assert recording
        hits, false, true = np.sum(
            [
                [sum(each[frames]) for each in (it.hit_counts, it.false_counts, it.true_counts)]
                for it in self.scorer.per_target
            ],
            axis=0,
        ).tolist()
        return {
            "source": str(recording.path),
            "topic": recording.topic or None,
            "frames": frames.stop - frames.start,
            "duration_s": rounded(span.duration_s),
            **Counts(hits, false, true - hits).to_json(),
            "warnings": recording.warnings,
        }


def why_min_score_is_idle(settings: Settings) -> str:
    cause = "the model has no fitted guard" if settings.guard else "guard is false"
    return f"min_score has no effect while {cause}"


def _latency_ms(latencies_s: np.ndarray) -> dict[str, Any]:
    middle, high = np.percentile(1000 * latencies_s, [50, 95])
    return {"median": rounded(middle, 1), "p95": rounded(high, 1), "frames": len(latencies_s)}
