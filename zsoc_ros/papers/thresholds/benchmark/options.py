"""What the threshold benchmark runs, for the command line and the evaluation node."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from zsoc_ros.core.declarations import Declaration
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.papers.one_class.options import checked_number, chosen
from zsoc_ros.thresholds import ESTIMATORS
from zsoc_ros.thresholds.embeddings_file import is_embeddings_file

SCENARIOS = {"same": "SameDist", "shift": "ShiftDist", "diff": "DiffDist"}
TRAINING_CURVE = "training_curve"
CURVE_CALIBRATIONS = ("platt", "beta", "isotonic", "histogram")
JOINT = "_joint"
CLUSTERINGS = ("dbscan", "optics", "finch", "kmeans", "spectral")
HILANDER = "hilander"
SHIPPED = "shipped"
METHODS = (
    TRAINING_CURVE,
    *CURVE_CALIBRATIONS,
    *(name + JOINT for name in CURVE_CALIBRATIONS),
    *CLUSTERINGS,
    HILANDER,
    HILANDER + JOINT,
    *ESTIMATORS[::-1],
    SHIPPED,
)
DESCRIPTIONS = {
    "scenarios": "Runs the benchmark of distance thresholds instead. same and shift split the "
    "first data set's classes; diff trains on every data set and tests on the unseen ones; or all.",
    "unseen": "A data set on which the scenario diff tests.",
    "seeds": "How many splits the scenarios are run on.",
    "ablations": "Also run OpenGCN's ablations, in the scenario same.",
    "trunk": "Embed as OpenGCN's paper does, instead of with CLIP: with this frozen timm model, "
    "such as timm/resnet50.a1_in1k, and a linear layer that learns from the training classes.",
}
_SWITCH = Declaration("ablations", bool, False, "", None, False, False)


@dataclass(frozen=True, kw_only=True)
class Options:
    """Checked on construction. Numbers may come as text."""

    datasets: tuple[str, ...] = ()
    scenarios: tuple[str, ...] = ()
    unseen: tuple[str, ...] = ()
    methods: tuple[str, ...] = ()
    seed: int = 0
    seeds: int = 5
    ablations: bool = False
    trunk: str = ""
    out: str = ""

    def __post_init__(self) -> None:
        checked: dict[str, Any] = {
            "datasets": tuple(dict.fromkeys(each for each in self.datasets if each)),
            "unseen": tuple(dict.fromkeys(each for each in self.unseen if each)),
            "scenarios": chosen("scenario", self.scenarios, SCENARIOS),
            "methods": chosen("method", self.methods, METHODS) or METHODS,
            "seed": checked_number("seed", self.seed, int, 0, 2**32 - 1),
            "seeds": checked_number("seeds", self.seeds, int, 2, 100),
            "ablations": _SWITCH.check(self.ablations),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)
        if not self.datasets:
            raise ZsocError("no data set is given; name a folder of class folders")
        if not self.scenarios:
            raise ZsocError(
                "unseen, seeds, ablations and trunk go with a scenario; add one, or all"
            )
        if ("diff" in self.scenarios) != bool(self.unseen):
            raise ZsocError(
                "the scenario diff and unseen data sets go together; give both or neither"
            )
        if len(self.datasets) > 1 and "diff" not in self.scenarios:
            raise ZsocError("the scenarios same and shift split one data set; name only one")
        if self.ablations and "same" not in self.scenarios:
            raise ZsocError("the ablations run in the scenario same; add it")
        for name in (*self.datasets, *self.unseen) if self.trunk else ():
            if is_embeddings_file(Path(name).expanduser()):
                raise ZsocError(f"a trunk embeds pictures, and {name} has only vectors")
