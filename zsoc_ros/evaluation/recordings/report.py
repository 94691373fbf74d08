"""An evaluation's figures, as report.json holds them."""

from dataclasses import asdict, dataclass
from functools import cached_property
from statistics import fmean, median
from typing import Any

import numpy as np

from zsoc_ros import __version__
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
        if not self.ledger.is_guarded:
            cause = "the model has no fitted guard" if self.settings.guard else "guard is false"
            reason = f"min_score has no effect while {cause}"
            return [Recommendation(None, reason) for _ in self.ledger.tallies]
        starts = [span.frames.start for span in self.ledger.spans]
        return [recommend(tally, starts) for tally in self.ledger.tallies]

    @cached_property
    def duration_s(self) -> float:
        return sum(span.duration_s for span in self.ledger.spans)

    @property
    def failure(self) -> str:
        """Why the run fails as a regression test, or nothing."""
        scores = {tally.target.label: tally.counts.f1 for tally in self.ledger.tallies}
        limit = self.options.fail_under
        low = [f"{label} {f1:.3f}" for label, f1 in scores.items() if f1 is not None and f1 < limit]
        return f"F1 is under {limit:g}: {', '.join(low)}" if low else ""

    @cached_property
    def document(self) -> dict[str, Any]:
        ledger, tallies = self.ledger, self.ledger.tallies
        pooled = Counts(*map(sum, zip(*(tally.counts for tally in tallies), strict=True)))
        macro_f1 = fmean(f1 for tally in tallies if (f1 := tally.counts.f1) is not None)
        pairs = zip(tallies, self.recommendations, strict=True)
        return {
            "format_version": FORMAT_VERSION,
            "version": __version__,
            "truth": self.options.truth,
            "unit": "boxes" if self.plan.has_boxes else "frames",
            "frames": len(ledger.times_s),
            "frames_from_cache": self.reused_count,
            "duration_s": rounded(self.duration_s or None),
            "latency_ms": _latency_ms(np.array(ledger.latencies_s)),
            "overall": pooled.to_json() | {"macro_f1": rounded(macro_f1)},
            "targets": [self._target(*pair) for pair in pairs],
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

    def _target(self, tally: Tally, recommendation: Recommendation) -> dict[str, Any]:
        counts, delays_s = tally.counts, tally.first_finds_s
        is_timed = any(span.clip.recording for span in self.ledger.spans)
        return {
            "label": tally.target.label,
            **counts.to_json(),
            "never_boxed": tally.never_boxed,
            "boxed_but_rejected": counts.false_negatives - tally.never_boxed,
            "whole_frame_true": tally.whole_frame_true if self.plan.has_boxes else None,
            "whole_frame_false": tally.whole_frame_false if self.plan.has_boxes else None,
            "false_finds_per_minute": rounded(ratio(60 * tally.false_sightings, self.duration_s)),
            "appearances": tally.appearances if is_timed else None,
            "appearances_found": len(delays_s) if is_timed else None,
            "time_to_first_find_s": rounded(median(delays_s)) if delays_s else None,
            "negatives": tally.target.negatives,
            "min_score": tally.min_score if self.ledger.is_guarded else None,
            "recommendation": recommendation.to_json(),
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


def _latency_ms(latencies_s: np.ndarray) -> dict[str, Any] | None:
    if not len(latencies_s):
        return None
    middle, high = np.percentile(1000 * latencies_s, [50, 95])
    return {"median": rounded(middle, 1), "p95": rounded(high, 1), "frames": len(latencies_s)}
