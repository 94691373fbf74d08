"""The trials, gathered into the JSON document that every other form is made from."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from zsoc_ros.evaluation.benchmark.report import versions
from zsoc_ros.thresholds.benchmark.data import Source
from zsoc_ros.thresholds.benchmark.metrics import scores
from zsoc_ros.thresholds.benchmark.options import CURVE_CALIBRATIONS, SHIPPED, Options
from zsoc_ros.thresholds.curves import Curves
from zsoc_ros.thresholds.methods import DEFAULT

FORMAT_VERSION = 1
Record = dict[str, Any]

# The column for Cars in the supplement's Tables 1 and 2, which are for SameDist.
PAPER_MAE = {
    "kmeans": 1.93e-2,
    "spectral": 9.55e-3,
    "optics": 1.91e-1,
    "finch": 1.22e-1,
    "platt_joint": 1.68e-1,
    "isotonic_joint": 1.68e-1,
    "platt": 1.55e-2,
    "isotonic": 1.38e-2,
    "opengcn": 5.25e-3,
    "no_fine_tuning": 2.90e-2,
    "joint_training": 1.80e-2,
}
_LEAST_DIFF_GAIN = 1.5
_MOST_TPR_POINTS = 8


class Trial(NamedTuple):
    """One test set under one seed."""

    scenario: str
    test: str
    true: Curves
    calibration: Curves
    estimates: Mapping[str, Curves]
    ablations: Mapping[str, Curves]


class Report:
    def __init__(
        self, trials: Sequence[Trial], options: Options, sources: Sequence[Source]
    ) -> None:
        self.trials: dict[tuple[str, str], list[Trial]] = {}
        for trial in trials:
            self.trials.setdefault((trial.scenario, trial.test), []).append(trial)
        results = list(self._records("estimates"))
        self.document: Record = {
            "format_version": FORMAT_VERSION,
            "measures": [each for key in self.trials for each in _measures(rows_of(results, *key))],
            "results": results,
            "ablations": list(self._records("ablations")),
            "datasets": [each.summary() for each in sources],
            "settings": {
                "seed": options.seed,
                "seeds": options.seeds,
                "default_method": DEFAULT,
                "fingerprint": sources[0].fingerprint,
            },
            "versions": versions(),
        }

    def _records(self, kind: str) -> Iterator[Record]:
        for (scenario, test), trials in self.trials.items():
            for method in getattr(trials[0], kind):
                by_seed = [scores(getattr(each, kind)[method], each.true) for each in trials]
                record: Record = {"scenario": scenario, "test": test, "method": method}
                for name in by_seed[0]:
                    values = np.array([each[name] for each in by_seed])
                    record[name] = round(float(values.mean()), 6)
                    record[f"{name}_se"] = round(float(values.std(ddof=1) / len(values) ** 0.5), 6)
                yield record


def rows_of(records: Sequence[Record], scenario: str, test: str) -> dict[str, Record]:
    key = scenario, test
    return {each["method"]: each for each in records if (each["scenario"], each["test"]) == key}


def _measures(rows: Mapping[str, Record]) -> Iterator[Record]:
    """What the default estimator is held to, as far as the methods that were run can tell."""
    rivals = [rows[name] for name in CURVE_CALIBRATIONS if name in rows]
    if DEFAULT in rows and rivals and rows[DEFAULT]["scenario"] != "shift":
        own, best = rows[DEFAULT], min(rivals, key=lambda each: each["mae_comb"])
        gain = best["mae_comb"] / max(own["mae_comb"], 1e-9)
        required, holds = f"{_LEAST_DIFF_GAIN}x lower", gain >= _LEAST_DIFF_GAIN
        if own["scenario"] == "same":
            required = "within one standard error"
            holds = own["mae_comb"] <= best["mae_comb"] + best["mae_comb_se"]
        yield _measure(own, "mae_comb", required, holds) | {
            "baseline": best["method"],
            "baseline_value": best["mae_comb"],
            "baseline_se": best["mae_comb_se"],
            "gain": round(gain, 2),
        }
    for own in (rows[name] for name in (DEFAULT, SHIPPED) if name in rows):
        if own["scenario"] == "diff":
            holds = own["tpr_error_at_80"] <= _MOST_TPR_POINTS
            yield _measure(own, "tpr_at_80", f"within {_MOST_TPR_POINTS} points", holds)


def _measure(own: Record, name: str, required: str, holds: bool) -> Record:
    about = {key: own[key] for key in ("scenario", "test", "method")}
    figures = {"measure": name, "value": own[name], "se": own[f"{name}_se"]}
    return about | figures | {"required": required, "holds": holds}
