"""Checks a GPU against the CPU's float32 reference, and prints the speed of both.

    ./run python benchmarks/gpu.py [--device cuda:N] [--no-half-precision] [--random-weights]

It exits with 1 if a network's answers differ by more than its limit. `--device cpu` runs the GPU's
code on the CPU, which checks that code and says nothing about a GPU.
"""

import argparse
import json
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

sys.path.append(str(Path(__file__).parents[1] / "test"))

import numpy as np
import torch
from support.pictures import BUS

from zsoc_ros import Settings, ZsocError
from zsoc_ros.core.arrays import sigmoid
from zsoc_ros.core.boxes import Cutout, Region, iou
from zsoc_ros.core.frames import Frame
from zsoc_ros.models.detectors.detector import load_detector
from zsoc_ros.models.detectors.open_detector import load_open_detector
from zsoc_ros.models.devices import Device, choose_device
from zsoc_ros.models.encoders.encoder import load_encoder
from zsoc_ros.sources.pictures import read_picture

TEXTS = [f"a photo of a {label}" for label in ("bus", "person", "shoe", "balcony", "mug")]
REGIONS = [Region(30 * at, 40 * at, 100 + 45 * at, 300 + 50 * at) for at in range(15)]
SURE_CONFIDENCE = 0.5
# The most that each answer may differ from the reference.
LIMITS = {
    "Texts, 1 - cosine": 0.002,
    "Crops, 1 - cosine": 0.002,
    # One grey level can make YOLO take a neighbouring cell's box.
    "Detector's sure boxes, 1 - IoU": 0.1,
    "Open detector's best boxes, pixels": 3.0,
    "Open detector's best scores": 0.03,
}


class Run(NamedTuple):
    answers: dict
    milliseconds: dict[str, float]


def run(settings: Settings, repeats: int) -> Run:
    encoder, detector = load_encoder(settings), load_detector(settings)
    owl, rgb = load_open_detector(settings), read_picture(BUS)
    queries, whole = owl.embed_queries(TEXTS), Region(0, 0, *rgb.shape[1::-1])
    steps: dict[str, Callable] = {
        "Detector": detector.detect,
        "Open detector": lambda picture: owl.detect(picture, queries),
        "2 crops": lambda picture: encoder.embed_crops([Cutout(picture, it) for it in REGIONS[:2]]),
        "16 crops": lambda picture: encoder.embed_crops(
            [Cutout(picture, it) for it in (*REGIONS, whole)]
        ),
        "5 texts": lambda _: encoder.embed_texts(TEXTS),
    }
    answers, seconds = {}, {name: [] for name in steps}
    for _ in range(1 + repeats):
        # The steps share a frame's upload, so the first one pays for it.
        picture = Frame(rgb).upright
        for name, step in steps.items():
            started_s = time.perf_counter()
            answers[name] = step(picture)
            seconds[name].append(time.perf_counter() - started_s)
    return Run(answers, {name: 1000 * statistics.median(it[1:]) for name, it in seconds.items()})


def differences(reference: dict, ours: dict) -> list[float | None]:
    """In the order of LIMITS. None where the reference gives nothing to compare."""
    texts, crops = (1 - (reference[it] * ours[it]).sum(axis=1) for it in ("5 texts", "16 crops"))
    overlaps = [
        max((iou(sure.box, it.box) for it in ours["Detector"]), default=0)
        for sure in reference["Detector"]
        if sure.confidence > SURE_CONFIDENCE
    ]
    (boxes, logits), (our_boxes, our_logits) = reference["Open detector"], ours["Open detector"]
    best = boxes[logits.argmax(axis=1)]
    return [
        texts.max(),
        crops.max(),
        1 - min(overlaps) if overlaps else None,
        np.abs(best[:, None] - our_boxes).max(axis=2).min(axis=1).max(),
        np.abs(sigmoid(logits.max(axis=1)) - sigmoid(our_logits.max(axis=1))).max(),
    ]


def with_random_weights(settings: Settings, folder: Path) -> Settings:
    """Networks of the default ones' sizes, for a machine that cannot download them."""
    import open_clip
    from safetensors.torch import save_file
    from support.tiny_owl import save_tiny_owl
    from ultralytics import YOLO

    torch.manual_seed(0)
    YOLO("yolo26n.yaml").save(folder / "yolo.pt")
    config = open_clip.get_model_config("ViT-B-16")
    save_file(open_clip.CLIP(**config).state_dict(), folder / "open_clip_model.safetensors")
    recipe = {"model_cfg": config, "preprocess_cfg": {"mean": [0.5] * 3, "std": [0.5] * 3}}
    (folder / "open_clip_config.json").write_text(json.dumps(recipe))
    *_, owl = save_tiny_owl(folder, "OwlViT", is_full_size=True)
    return replace(settings, model=folder, detector=folder / "yolo.pt", open_detector=owl)


def compare(settings: Settings, repeats: int) -> bool:
    place = choose_device(settings).place
    is_cpu = place.type == "cpu"
    reference = run(replace(settings, device="cpu"), repeats=1)
    with patch.object(Device, "is_gpu", True) if is_cpu else nullcontext():
        ours, runtime = run(settings, repeats), choose_device(settings).runtime
    name = "The GPU's code on the CPU" if is_cpu else torch.cuda.get_device_name(place)
    print(f"| Milliseconds | CPU, torch-float32 | {name}, {runtime} |\n|---|---|---|")
    for step, milliseconds in ours.milliseconds.items():
        print(f"| {step} | {reference.milliseconds[step]:.1f} | {milliseconds:.1f} |")
    print("\n| Difference | Largest | Limit |\n|---|---|---|")
    found = dict(zip(LIMITS, differences(reference.answers, ours.answers), strict=True))
    for what, value in found.items():
        shown = "nothing to compare" if value is None else f"{value:.4f}"
        print(f"| {what} | {shown} | {LIMITS[what]} |")
    failed = [what for what, value in found.items() if value and not value <= LIMITS[what]]
    print("\n" + ("\n".join(f"FAILED: {what}" for what in failed) or "Passed"))
    return not failed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--detector", default=Settings.detector)
    parser.add_argument("--half-precision", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--random-weights", action="store_true")
    parser.add_argument("--repeats", type=int, default=20)
    given = parser.parse_args()
    try:
        settings = Settings(
            runtime="torch",
            device=given.device,
            half_precision=given.half_precision,
            detector=given.detector,
            open_detector="google/owlvit-base-patch32",
        )
        with tempfile.TemporaryDirectory() as folder:
            if given.random_weights:
                settings = with_random_weights(settings, Path(folder))
            return 0 if compare(settings, max(given.repeats, 1)) else 1
    except ZsocError as error:
        parser.error(str(error))


if __name__ == "__main__":
    sys.exit(main())
