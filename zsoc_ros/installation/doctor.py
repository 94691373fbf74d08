"""Runs the doctor's checks in another process, since a library that is broken can crash one."""

import logging
import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from multiprocessing.connection import Connection

from zsoc_ros.core.errors import REINSTALL, ZsocError, describe
from zsoc_ros.installation import checks
from zsoc_ros.installation.checks import Finding
from zsoc_ros.settings import Settings

Check = Callable[[Settings], Iterable[Finding]]
"""May raise ZsocError in place of yielding a failure."""

# A check is skipped if one that it needs has failed, since it would only repeat that failure.
_RESTS_ON = {
    "Calibration": ("Models",),
    "Start": ("Packages", "PyTorch", "GPU", "OpenVINO", "Models", "Calibration"),
    "GPU": ("PyTorch",),
    "Packages": ("OpenCV", "PyTorch"),
}


def run_checks(
    settings: Settings,
    topic: str | None,
    depth_topic: str | None = None,
    info_topic: str | None = None,
) -> Iterator[tuple[str, Finding]]:
    by_name: dict[str, Check] = {
        "Python": checks.python,
        "OpenCV": checks.opencv,
        "PyTorch": checks.pytorch,
        "GPU": checks.gpu,
        "OpenVINO": checks.openvino,
        "Packages": checks.packages,
        "Models": checks.model_files,
        "Calibration": checks.calibration,
        "Start": checks.start,
        "LLM": checks.llm,
        "ROS": partial(checks.ros, is_needed=bool(topic)),
        "Camera": partial(
            checks.camera, topic=topic, depth_topic=depth_topic, info_topic=info_topic
        ),
    }
    failed: dict[str, str] = {}
    process = _CheckProcess()
    try:
        for name, check in by_name.items():
            if causes := [failed[each] for each in _RESTS_ON.get(name, ()) if each in failed]:
                failed[name] = causes[0]
                yield name, Finding("skip", f"mend {causes[0]} first")
                continue
            for finding in process.run(check, settings):
                if finding.status == "FAIL":
                    failed[name] = name
                yield name, finding
    finally:
        process.close()


class _CheckProcess:
    """One process for all the checks, so that torch is imported once. It is replaced if it dies."""

    def __init__(self) -> None:
        self._start()

    def run(self, check: Check, settings: Settings) -> list[Finding]:
        try:
            self._pipe.send((check, settings))
            return list(self._pipe.recv())
        except (EOFError, OSError):
            self._process.join()
        status = self._process.exitcode or 0
        self.close()
        self._start()
        how = signal.strsignal(-status) if status < 0 else f"status {status}"
        fix = "install a build of this library that is made for this processor, or free some memory"
        return [Finding("FAIL", f"Python crashed ({how}); {fix}")]

    def close(self) -> None:
        self._pipe.close()
        # Time to leave ROS's graph in order, unless a check is under way.
        self._process.join(0.5)
        self._process.kill()
        self._process.join()

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, other_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(other_end,))
        self._process.start()
        other_end.close()


def _serve(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent ends this process.
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    # A first start is long, and says why. Warnings come back as findings.
    progress = logging.StreamHandler()
    progress.addFilter(lambda record: record.levelno == logging.INFO)
    logger = logging.getLogger("zsoc_ros")
    logger.handlers, logger.propagate = [progress], False
    logger.setLevel(logging.INFO)
    # It would announce the lexicon, which stands in for the LLM during that start.
    logging.getLogger("zsoc_ros.targets.negatives").disabled = True
    while True:
        try:
            check, settings = pipe.recv()
            pipe.send(findings_of(check, settings))
        except (EOFError, OSError):
            return


def findings_of(check: Check, settings: Settings) -> list[Finding]:
    findings: list[Finding] = []
    try:
        for finding in check(settings):
            findings.append(finding)
    except ZsocError as error:
        findings.append(Finding("FAIL", str(error)))
    except Exception as error:  # A broken installation fails in any way.
        findings.append(Finding("FAIL", f"{describe(error)}; {REINSTALL}"))
    return findings
