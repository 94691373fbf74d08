"""The doctor's checks of the models and the LLM. They download nothing."""

import logging
import time
from collections.abc import Iterator
from dataclasses import replace
from logging.handlers import BufferingHandler

from zsoc_ros import folders
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.installation.findings import Finding
from zsoc_ros.settings import Settings


def files(settings: Settings) -> Iterator[Finding]:
    from zsoc_ros.installation.manifest import read_manifest, refuse_damaged
    from zsoc_ros.models.detectors.detector import find_detector_files
    from zsoc_ros.models.encoders.checkpoint import find_checkpoint

    folder, offline = folders.model_dir(settings), replace(settings, offline=True)
    refuse_damaged(folder)
    for name, find in (
        (settings.model, lambda: find_checkpoint(offline).weights.parent),
        (settings.detector, lambda: find_detector_files(offline)),
    ):
        try:
            if path := find():
                yield Finding("ok", name if name == str(path) else f"{name}, at {path}")
        except ZsocError as error:
            yield Finding("FAIL", str(error).replace("offline is set", "it is not on disk"))
    if gone := [name for name in read_manifest(folder) if not (folder / name).exists()]:
        yield Finding(
            "warn",
            f"{len(gone)} of the prepared files are gone, such as {folder / gone[0]}; copy the "
            "folder again, or run zsoc prepare",
        )


def calibration(settings: Settings) -> Iterator[Finding]:
    from zsoc_ros.core.rules import needs_fixed_threshold
    from zsoc_ros.decision.decider import fixed_threshold
    from zsoc_ros.models.calibration import find_calibration
    from zsoc_ros.models.encoders.checkpoint import find_checkpoint

    found = find_calibration(find_checkpoint(replace(settings, offline=True)).fingerprint, settings)
    if needs_fixed_threshold(settings.rule):
        yield Finding("ok", f"the fixed threshold is {fixed_threshold(settings, found):.4f}")
    if not settings.guard:
        yield Finding("skip", "the guard is off")
    elif found and found.guard:
        yield Finding("ok", "the guard is fitted for this model")
    else:
        yield Finding(
            "warn",
            "this model has no fitted guard, so false finds will be many; run zsoc calibrate",
        )


def start(settings: Settings) -> Iterator[Finding]:
    """Start as the node does, which compiles what is not compiled yet."""
    from zsoc_ros.models.encoders.encoder import load_encoder
    from zsoc_ros.perception.finder import Finder

    warnings = BufferingHandler(capacity=1000)
    warnings.setLevel(logging.WARNING)
    logger = logging.getLogger("zsoc_ros")
    logger.addHandler(warnings)
    started_s = time.monotonic()
    try:
        # The guard and the LLM have checks of their own.
        settings = replace(settings, offline=True, guard=False, negative_source="lexicon")
        encoder = load_encoder(settings)
        Finder(settings, encoder=encoder).warm_up()
    finally:
        logger.removeHandler(warnings)
    took_s = time.monotonic() - started_s
    yield Finding("ok", f"loaded and ran in {took_s:.1f} s, with {encoder.runtime}")
    for record in warnings.buffer:
        yield Finding("warn", record.getMessage())


def llm(settings: Settings) -> Iterator[Finding]:
    from zsoc_ros.targets.negatives import llm_for

    server = llm_for(settings)
    if server is None:
        yield Finding("skip", "none is used; negatives come from the lexicon")
    elif names := server.look_alikes("mug", settings.negative_count):
        yield Finding("ok", f"{server} gave {len(names)} look-alikes of a mug")
    else:
        raise ZsocError(f"{server} answered with no list of names; choose another llm_model")
