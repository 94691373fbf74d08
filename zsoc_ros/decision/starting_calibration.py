"""A calibration to start with, for a model or a template that has none. It needs no labels.

The lexicon names a few photos itself: a photo's best word stands in for its right label, and
the median word for a wrong one.
"""

import logging

import numpy as np
from PIL import Image

from zsoc_ros.core import rules
from zsoc_ros.core.arrays import Floats, Rgb
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.labels import prompt
from zsoc_ros.models.calibration import Calibration, GuardWeights, ImageSpace, default_guard
from zsoc_ros.models.encoders.encoder import Encoder
from zsoc_ros.settings import Settings
from zsoc_ros.targets.lexicon import Lexicon

# What `right - wrong` comes to under the default model, whose guard is borrowed.
_DEFAULT_GAP = 0.121
_LEAST_GAP = 0.01
_IN_COSINES = ("rule_margin", "odds", "near_odds", "capped_odds", "broad_odds")

log = logging.getLogger(__name__)


def needs_calibration(settings: Settings) -> bool:
    return rules.needs_fixed_threshold(settings.rule) and settings.fixed_threshold is None


def starting_calibration(encoder: Encoder, lexicon: Lexicon, settings: Settings) -> Calibration:
    images = encoder.embed_photos(_sample_photos())
    ranked = np.argsort(images @ lexicon.vectors.T, axis=1)

    def mean_cosine(rows: np.ndarray) -> float:
        texts = [prompt(settings.template, lexicon.words[row]) for row in rows]
        return float((images * encoder.embed_texts(texts)).sum(axis=1).mean())

    right, wrong = mean_cosine(ranked[:, -1]), mean_cosine(ranked[:, len(lexicon.words) // 2])
    if not right - wrong > _LEAST_GAP:
        raise ZsocError(
            f"{settings.model} does not tell right labels from wrong ones under the template "
            f"'{settings.template}'; check both, or fit a threshold with zsoc calibrate"
        )
    threshold, scale = round((right + wrong) / 2, 4), _DEFAULT_GAP / (right - wrong)
    weights = {
        name: weight * (scale if name in _IN_COSINES else 1)
        for name, weight in default_guard().weights.items()
    }
    guard = GuardWeights(_image_space(images, lexicon), weights)
    log.warning(
        "%s has no calibration under '%s', so it starts with an estimated one (fixed threshold "
        "%.4f); zsoc calibrate fits a better one",
        *(settings.model, settings.template, threshold),
    )
    provenance = {"estimated": True, "right": round(right, 4), "wrong": round(wrong, 4)}
    return Calibration(
        settings.model, encoder.fingerprint, settings.template, threshold, provenance, guard
    )


def _image_space(images: Floats, lexicon: Lexicon) -> ImageSpace:
    """So few photos show how far images spread along the words, but not in which directions."""
    mean = images.mean(axis=0)
    words = lexicon.vectors - lexicon.mean
    variance = ((images - mean) @ words.T).var(axis=0, ddof=1).mean() / (words**2).sum(
        axis=1
    ).mean()
    return ImageSpace(mean, np.empty((0, len(mean)), np.float32), np.array([variance], np.float32))


def _sample_photos() -> list[Rgb]:
    """Three photos that come with our dependencies, each whole and in quarters."""
    from matplotlib.cbook import get_sample_data
    from sklearn.datasets import load_sample_images

    with Image.open(get_sample_data("grace_hopper.jpg", asfileobj=False)) as portrait:
        photos = [*load_sample_images().images, np.array(portrait.convert("RGB"))]
    halves = [half for photo in photos for half in np.array_split(photo, 2)]
    quarters = [quarter for half in halves for quarter in np.array_split(half, 2, axis=1)]
    return [it.copy() for it in (*photos, *quarters)]
