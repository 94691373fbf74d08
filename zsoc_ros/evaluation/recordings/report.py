"""An evaluation's figures, as report.json holds them."""

from dataclasses import asdict, dataclass
from functools import cached_property
from statistics import fmean, median
from typing import Any

import numpy as np

from zsoc_ros import __version__
from zsoc_ros.core.targets import ExampleTarget
from zsoc_ros.evaluation.recordings.budget import Budget, within_budget
from zsoc_ros.evaluation.recordings.clips import Plan
from zsoc_ros.evaluation.recordings.curves import Counts, ratio, rounded
from zsoc_ros.evaluation.recordings.ledger import Ledger, Span
from zsoc_ros.evaluation.recordings.options import Options
from zsoc_ros.evaluation.recordings.recommendation import Recommendation, recommend
from zsoc_ros.evaluation.recordings.tally import Tally
from zsoc_ros.settings import DECLARATIONS, Settings

FORMAT_VERSION = 1
# A report is passed around, and a URL may hold a password.
_NOT_REPORTED = ("target", "negatives", "targets_file", "llm_url")


@dataclass(frozen=True)
class Report:
    options: Options
    settings: Settings
    plan: Plan
    ledger: Ledger
    reused_count: int

    @cached_property
    def recommendations(self) -> list[Recommendation]:
        starts = [span.frames.start for span in self.ledger.spans]
        idle = Recommendation(None, why_min_score_is_idle(self.settings))
        return [recommend(it, starts) if it.heeds_min_score else idle for it in self.ledger.tallies]

    @cached_property
    def budgets(self) -> list[Budget | None]:
        rate, tracks = (
            self.options.false_per_minute,
            [it.false_tracks for it in self.ledger.tallies],
        )
        return [within_budget(it.peaks, it.minutes, rate) if rate else None for it in tracks]

    @cached_property
    def duration_s(self) -> float:
        return sum(span.duration_s for span in self.ledger.spans)

    @property
    def failure(self) -> str:
        """Why the run fails as a regression test, or nothing."""
        scores = {tally.target.label: tally.counts.f1 for tally in self.ledger.tallies}
        limit = self.options.fail_under
        low = [f"{label} {f1:.3f}" for label, f1 in scores.items() if f1 is not None and f1 < limit]
        causes = [f"F1 is under {limit:g}: {', '.join(low)}"] if low else []
        pairs = zip(scores, self.budgets, strict=True)
        if unmet := [label for label, budget in pairs if budget and not budget.min_score]:
            causes.append(f"no min_score is known to keep the rate for {', '.join(unmet)}")
        return "; ".join(causes)

    @cached_property
    def document(self) -> dict[str, Any]:
        ledger, tallies = self.ledger, self.ledger.tallies
        pooled = Counts(*map(sum, zip(*(tally.counts for tally in tallies), strict=True)))
        f1s = [f1 for tally in tallies if (f1 := tally.counts.f1) is not None]
        rows = zip(tallies, self.recommendations, self.budgets, strict=True)
        return {
            "format_version": FORMAT_VERSION,
            "version": __version__,
            "truth": self.options.truth or None,
            "unit": "boxes" if self.plan.has_boxes else "frames",
            "frames": len(ledger.times_s),
            "frames_from_cache": self.reused_count,
            "duration_s": rounded(self.duration_s or None),
            "latency_ms": _latency_ms(np.array(ledger.latencies_s)),
            "overall": pooled.to_json() | {"macro_f1": rounded(fmean(f1s) if f1s else None)},
            "targets": [self._target(*row) for row in rows],
            "recordings": [self._recording(span) for span in ledger.spans if span.clip.recording],
            "skipped": self.plan.skipped,
            "notes": self.plan.notes,
            "selection": asdict(self.options.selection),
            "settings": {
                name: getattr(self.settings, name)
                for name, declaration in DECLARATIONS.items()
                if not declaration.node_only and name not in _NOT_REPORTED
            },
        }

    def _target(
        self, tally: Tally, recommendation: Recommendation, budget: Budget | None
    ) -> dict[str, Any]:
        counts, delays_s, watched_s = tally.counts, tally.first_finds_s, self.ledger.watched_s
        is_timed = any(span.clip.recording for span in self.ledger.spans)
        return {
            "label": tally.target.label,
            **counts.to_json(),
            "never_boxed": tally.never_boxed,
            "boxed_but_rejected": counts.false_negatives - tally.never_boxed,
            "whole_frame_true": tally.whole_frame_true if self.plan.has_boxes else None,
            "whole_frame_false": tally.whole_frame_false if self.plan.has_boxes else None,
            "false_finds_per_minute": rounded(ratio(60 * tally.false_sightings, watched_s)),
            "appearances": tally.appearances if is_timed else None,
            "appearances_found": len(delays_s) if is_timed else None,
            "time_to_first_find_s": rounded(median(delays_s)) if delays_s else None,
            "negatives": tally.target.negatives,
            "distance": tally.target.distance if isinstance(tally.target, ExampleTarget) else None,
            "min_score": tally.min_score if tally.heeds_min_score else None,
            "recommendation": recommendation.to_json(),
            "budget": budget and budget.to_json(),
        }

    def _recording(self, span: Span) -> dict[str, Any]:
        recording, frames = span.clip.recording, span.frames
        assert recording
        hits, false, true = np.sum(
            [
                [sum(each[frames]) for each in (it.hit_counts, it.false_counts, it.true_counts)]
                for it in self.ledger.tallies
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


def _latency_ms(latencies_s: np.ndarray) -> dict[str, Any] | None:
    if not len(latencies_s):
        return None
    middle, high = np.percentile(1000 * latencies_s, [50, 95])
    return {"median": rounded(middle, 1), "p95": rounded(high, 1), "frames": len(latencies_s)}
