"""From the `detector` setting to Ultralytics weights on disk."""

import logging
import math
import re
import urllib.request
from http.client import HTTPException
from pathlib import Path

from zsoc_ros.core.errors import ZsocError, first_line
from zsoc_ros.settings import Settings
from zsoc_ros.support import folders
from zsoc_ros.support.files import atomic_path, sha256
from zsoc_ros.support.progress import progress

RELEASE_URL = "https://github.com/ultralytics/assets/releases/download/v8.4.0"
FALLBACK_DETECTOR = "hf:facebook/detr-resnet-50"
PUBLISHED_NAME = re.compile(r"(yolo|rtdetr)[\w-]+\.pt")
SHA256 = {
    "yolo26n.pt": "9b09cc8bf347f0fc8a5f7657480587f25db09b34bf33b0652110fb03a8ad4fef",
    "yolo26n-seg.pt": "361fbfabab285c3237700b6bb91d7ecfa602cd945fffda8dbe1242829b71e73f",
}
_TIMEOUT_S = 10
_CHUNK_BYTES = 1_000_000

log = logging.getLogger(__name__)


class MissingWeightsError(ZsocError):
    """The weights have a published name, but are not on disk and cannot be downloaded."""


def find_yolo_weights(settings: Settings) -> Path:
    """Take a path as it is. Look for a bare name in `model_dir` too, or download it there."""
    name = settings.detector
    given, kept = Path(name).expanduser(), folders.model_dir(settings) / name
    for path in (given, kept):
        if path.exists():
            return path
    if not PUBLISHED_NAME.fullmatch(name):
        raise ZsocError(
            f"the detector '{name}' does not exist, here or in {folders.model_dir(settings)}; "
            "give Ultralytics weights by name or path, hf:REPO, or none"
        )
    reason = "offline is set" if settings.offline else _download(f"{RELEASE_URL}/{name}", kept)
    if reason:
        raise MissingWeightsError(
            f"cannot get {name} ({reason}); run zsoc prepare with a network, save "
            f"{RELEASE_URL}/{name} as {kept}, set detector to the path of a copy, or set it to "
            + FALLBACK_DETECTOR
        )
    return kept


def _download(url: str, path: Path) -> str:
    """Return why it failed, or nothing. Ultralytics' own downloader would keep half a file."""
    log.info("Downloading %s", url)
    try:
        with urllib.request.urlopen(url, timeout=_TIMEOUT_S) as reply, atomic_path(path) as draft:
            chunks = iter(lambda: reply.read(_CHUNK_BYTES), b"")
            count = math.ceil(reply.length / _CHUNK_BYTES) if reply.length else None
            with draft.open("wb") as file:
                file.writelines(progress(chunks, f"Downloading {path.name}, in MB", count))
            if reply.length:
                raise ZsocError("the download was cut short")
            if path.name in SHA256 and sha256(draft) != SHA256[path.name]:
                raise ZsocError("what came has another SHA-256 than the published weights")
    except (OSError, HTTPException, ZsocError) as error:
        return first_line(error)
    return ""
