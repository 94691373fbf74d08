"""What Bendou et al. (2024) report, and whether a run is comparable with it."""

from typing import Any

from zsoc_ros.papers.datasets.published import INATURALIST
from zsoc_ros.papers.one_class.experiment import Experiment

MODELS = ("ViT-B-32-quickgelu/openai", "ViT-B-32/openai")
DATASETS = (INATURALIST, "sun397", "food101", "dtd", "pets", "eurosat")
MACRO_F1 = {
    "ANP+FT, negatives from GPT-4": (60.32, 94.19, 94.18, 78.21, 90.97, 59.72),
    "ANP+FT, negatives from the data set": (54.51, 95.39, 94.25, 80.37, 91.40, 65.33),
    "CLIPN": (42.53, 82.14, 68.77, 52.39, 66.01, 64.58),
    "CLIPN+FT": (50.03, 94.69, 87.52, 72.08, 82.22, 73.60),
    "ZOC": (55.05, 93.61, 92.18, 73.88, 88.53, 65.38),
    "ZOC+FT": (53.78, 95.30, 93.74, 77.51, 87.91, 64.82),
}
"""Tables 1, 2 and 4, in the order of `DATASETS`."""
MEAN_MACRO_F1 = {"ft": 78.81, "mnp": 65.56, "anp": 66.23, "mnp_ft": 78.73, "anp_ft": 79.60}
"""Table 3: over the six data sets, with negatives from GPT-4."""

_FOLDER_NAMES = {"inat": INATURALIST, "sun": "sun397", "food": "food101", "textures": "dtd"}
_IMAGE_COUNTS = {"sun397": 108_754, "food101": 25_250, "dtd": 1880, "pets": 3669, "eurosat": 27_000}
_SETTINGS = {"template": "a photo of a {}", "alpha": 0.5, "negative_count": 10}


def compare(experiment: Experiment) -> dict[str, Any] | None:
    """Return the paper's figure for anp_ft on a data set of this name, if it has one."""
    dataset = experiment.data.dataset
    name = dataset.layout if dataset.layout in DATASETS else dataset.name.lower()
    name = _FOLDER_NAMES.get(name, name)
    if name not in DATASETS:
        return None
    origin = "the data set" if experiment.source.kind == "dataset" else "GPT-4"
    row = f"ANP+FT, negatives from {origin}"
    differences = _differences(experiment, name)
    return {
        "dataset": name,
        "method": row,
        "macro_f1": MACRO_F1[row][DATASETS.index(name)],
        "comparable": not differences,
        "differences": differences,
    }


def fitted_on(experiment: Experiment) -> list[dict[str, Any]]:
    """Return the data sets behind the fixed threshold, as far as its calibration says."""
    return calibrated_on(experiment) if experiment.context.settings.fixed_threshold is None else []


def calibrated_on(experiment: Experiment) -> list[dict[str, Any]]:
    if (calibration := experiment.context.calibration) is None:
        return []
    provenance: object = calibration.provenance
    listed = provenance.get("datasets") if isinstance(provenance, dict) else None
    return [each for each in listed if isinstance(each, dict)] if isinstance(listed, list) else []


def _differences(experiment: Experiment, name: str) -> list[str]:
    settings, sampler, data = experiment.context.settings, experiment.sampler, experiment.data
    # A few of SUN397's files do not decode.
    is_whole = data.dataset.layout == name and len(data.images) > 0.99 * _IMAGE_COUNTS.get(name, 0)
    from_gpt4 = settings.llm_model.startswith("gpt-4") and all(
        target.source != "lexicon" for target in experiment.targets.values()
    )
    kind = experiment.source.kind
    same = {
        "model": settings.model in MODELS,
        "data": is_whole,
        # The paper's tree has ten levels, and the published folders give seven.
        "taxonomy": name != INATURALIST,
        "negatives": kind == "dataset" or (kind == "llm" and from_gpt4),
        "calibration": [each.get("layout") for each in fitted_on(experiment)] == ["imagenet"],
        "protocol": (sampler.positive_rate, sampler.count) == (0.5, 1000),
        **{key: getattr(settings, key) == value for key, value in _SETTINGS.items()},
    }
    return [what for what, is_same in same.items() if not is_same]
