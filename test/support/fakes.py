"""Stand-ins for the networks, for unit tests: coloured blobs on black are the objects."""

import zlib

import cv2
import numpy as np

from zsoc_ros import Finder, Settings
from zsoc_ros.core.arrays import unit
from zsoc_ros.core.boxes import Box, Cutout
from zsoc_ros.core.frames import Frame, Proposal
from zsoc_ros.models.detectors.open_detector import Scan

COLOURS = {"apple": (255, 0, 0), "cucumber": (0, 255, 0), "mug": (0, 0, 255)}
FLOOR = (9, 9, 9)


def scene(*objects, width=160, height=120):
    """Draw (label, (x0, y0, x1, y1)) pairs, whose labels are those of COLOURS."""
    rgb = np.zeros((height, width, 3), dtype=np.uint8)
    for label, (x0, y0, x1, y1) in objects:
        rgb[y0:y1, x0:x1] = COLOURS[label]
    return rgb


def wall(*objects, width=160, height=120):
    """A `scene` before a dim pattern, which shows how the camera moves."""
    noise = np.random.default_rng(0).integers(0, 90, (height // 8, width // 8), np.uint8)
    pattern, rgb = cv2.resize(noise, (width, height)), scene(*objects, width=width, height=height)
    return np.where(rgb.any(axis=2, keepdims=True), rgb, pattern[..., None])


class ColourEncoder:
    """A text gets a direction of its own, and a picture that of its main colour's label."""

    fingerprint = "colours"
    runtime = "fake"

    def __init__(self):
        self.texts = []
        self.crop_batches = []

    def embed_texts(self, texts):
        self.texts += texts
        return np.stack([self._direction(text) for text in texts])

    def embed_photos(self, photos):
        labels = [list(COLOURS)[photo.mean(axis=(0, 1)).argmax()] for photo in photos]
        return np.stack([self._direction(f"a photo of a {label}") for label in labels])

    def embed_crops(self, cutouts):
        self.crop_batches.append(len(cutouts))
        return self.embed_photos([it.pixels for it in cutouts])

    @staticmethod
    def _direction(text):
        return unit(np.random.default_rng(zlib.crc32(text.encode())).standard_normal(128))


def cutouts(rgb, regions):
    return [Cutout(rgb, it) for it in regions]


class BlobDetector:
    class_names = ("blob",)

    def __init__(self):
        self.calls = 0

    def detect(self, rgb):
        self.calls += 1
        _, _, stats, _ = cv2.connectedComponentsWithStats((rgb.max(axis=2) > 127).astype(np.uint8))
        boxes = [Box(*map(float, (x, y, x + w, y + h))) for x, y, w, h, _ in stats[1:]]
        return [Proposal(box, "blob", 0.9) for box in boxes]


class NamingDetector(BlobDetector):
    class_names = ("apple", "cucumber", "mug")

    def detect(self, rgb):
        def name(box):
            return self.class_names[rgb[int(box.y0), int(box.x0)].argmax()]

        return [Proposal(it.box, name(it.box), 0.9) for it in super().detect(rgb)]


class UprightDetector(BlobDetector):
    """Like a real one, it sees nothing in a picture whose floor is not at the bottom."""

    def detect(self, rgb):
        return super().detect(rgb) if (rgb[-1] == FLOOR).all() else []


class BlobScanner:
    """An open detector. A blob's embedding is the query of its colour's label."""

    template, fingerprint = "a photo of a {}", "blobs"

    def __init__(self):
        self.calls, self._encoder = 0, ColourEncoder()

    def embed_queries(self, texts):
        return self._encoder.embed_texts(list(texts))

    def scan(self, rgb):
        self.calls += 1
        boxes = np.array([it.box for it in BlobDetector().detect(rgb)], np.float32).reshape(-1, 4)
        looks = np.zeros((len(boxes), 128), np.float32)
        for look, (x0, y0, x1, y1) in zip(looks, boxes.astype(int), strict=True):
            look[:] = self._encoder.embed_photos([rgb[y0:y1, x0:x1]])
        ones = np.ones(len(boxes), np.float32)
        return Scan(boxes, looks, -0.8 * ones, 10 * ones)

    def detect(self, rgb, queries):
        scan = self.scan(rgb)
        return scan.boxes, scan.logits(queries)


def on_a_floor(rgb):
    rgb[-4:] = FLOOR
    return rgb


def fake_finder(encoder=None, detector=None, scanner=None, **settings):
    settings = Settings(**{"fixed_threshold": 0.8, "guard": False, "device": "cpu", **settings})
    encoder, detector = encoder or ColourEncoder(), detector or BlobDetector()
    return Finder(settings, encoder=encoder, detector=detector, open_detector=scanner)


def observe(finder, rgb, fallbacks=None):
    """Return a still picture's boxes with their embeddings."""
    return finder.stills().process(Frame(rgb), fallbacks=fallbacks).observations
