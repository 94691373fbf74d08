"""Writes the default model's threshold weights, from SigLIP's networks and its own lexicon.

    ./run python tools/make_threshold_weights.py

The networks see only ranks and relative cosines, so they suit a model that they were not trained
for. Only the axes are the model's own.
"""

from zsoc_ros.models.encoders.caching_encoder import CachingEncoder
from zsoc_ros.models.fingerprints import EARLIER_FINGERPRINT
from zsoc_ros.papers.thresholds.labelled import word_axes
from zsoc_ros.settings import DEFAULT_MODEL, Settings
from zsoc_ros.targets.lexicon import Lexicon
from zsoc_ros.thresholds.weights_file import SHIPPED_DIR, ThresholdWeights


def main() -> None:
    trained = ThresholdWeights.load(SHIPPED_DIR / f"{EARLIER_FINGERPRINT}.safetensors")
    encoder = CachingEncoder(settings := Settings(model=DEFAULT_MODEL))
    axes = word_axes(Lexicon(encoder, settings).vectors)
    provenance = trained.provenance | {"carried_over_by": "tools/make_threshold_weights.py"}
    weights = ThresholdWeights(
        DEFAULT_MODEL, encoder.fingerprint, trained.networks, axes, provenance
    )
    weights.save(SHIPPED_DIR / f"{encoder.fingerprint}.safetensors")


if __name__ == "__main__":
    main()
