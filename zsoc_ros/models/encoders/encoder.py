"""What the pipeline needs from a CLIP model."""

from collections.abc import Sequence
from typing import Protocol

from zsoc_ros.core.arrays import Floats, Rgb
from zsoc_ros.core.boxes import Cutout
from zsoc_ros.models.encoders.checkpoint import Checkpoint, find_checkpoint
from zsoc_ros.models.runtimes import limit_threads, torch_as_fallback, uses_openvino
from zsoc_ros.settings import Settings


class CropEncoder(Protocol):
    def embed_crops(self, cutouts: Sequence[Cutout]) -> Floats:
        """Pad each to a square with grey. A whole image is prepared as a photo is."""


class Encoder(CropEncoder, Protocol):
    """Each method takes at least one input, and returns a unit vector for each, one to a row."""

    @property
    def fingerprint(self) -> str:
        """Identifies the weights, whatever they are called and wherever they lie."""

    @property
    def runtime(self) -> str:
        """Names the arithmetic, such as 'torch-float32'. It shifts the vectors a little."""

    def embed_texts(self, texts: Sequence[str]) -> Floats: ...

    def embed_photos(self, photos: Sequence[Rgb]) -> Floats:
        """Prepare pictures as in the model's training, which may cut their edges off."""


def load_encoder(settings: Settings, checkpoint: Checkpoint | None = None) -> Encoder:
    checkpoint = checkpoint or find_checkpoint(settings)
    limit_threads(settings)
    # Imported late: each takes seconds, and a bad name should be refused at once.
    if uses_openvino(settings):
        from zsoc_ros.models.encoders.openvino_encoder import OpenVinoEncoder

        with torch_as_fallback(settings):
            return OpenVinoEncoder(checkpoint, settings)
    from zsoc_ros.models.encoders.torch_encoder import TorchEncoder

    return TorchEncoder(checkpoint, settings)
