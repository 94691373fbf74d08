"""A camera that sends video, whose pictures depend on the packets before them."""

import re
import struct
from functools import partial
from types import SimpleNamespace
from typing import Any, Generic, TypeVar

import numpy as np

from zsoc_ros.core.arrays import Rgb
from zsoc_ros.core.errors import ZsocError, first_line
from zsoc_ros.sources.image_messages import DecodedImage, encoding_of, to_rgb
from zsoc_ros.sources.pictures import MAX_PIXELS

Tag = TypeVar("Tag")

# A message may name the codec or its encoder, such as libx264 or hevc_nvenc.
_DECODERS = {
    r"[hx]\.?264|\bavc\b": "h264",
    r"[hx]\.?265|hevc": "hevc",
    r"av1": "libdav1d",
    r"vp9": "vp9",
    r"vp8|libvpx": "vp8",
    r"theora": "theora",
}
# For H.264 and H.265: a unit's type from its first byte, and the types of pictures and key frames.
_UNITS = {
    "h264": (lambda byte: byte & 31, range(1, 6), (5,)),
    "hevc": (lambda byte: byte >> 1 & 63, range(32), range(16, 22)),
}
# No codec holds a picture back for longer, to put it in order.
_MOST_DELAYED = 32
_MOST_HELD = 300
_MOST_PARAMETER_BYTES = 1 << 16
_THEORA_HEADERS = (0x80, 0x81, 0x82)


def is_video(message: Any) -> bool:
    if hasattr(message, "step"):
        return False
    is_compressed_image = hasattr(message, "format") and hasattr(message, "header")
    return not is_compressed_image or _decoder_name(message.format) is not None


def header_of(message: Any) -> Any:
    if hasattr(message, "header"):
        return message.header
    return SimpleNamespace(stamp=message.timestamp, frame_id=message.frame_id)


class VideoDecoder(Generic[Tag]):
    """Takes every message of a topic in order, each with a tag that comes back with its picture.

    Each message that holds a picture comes back once. If that is lost, decoding it says why.
    """

    def __init__(self) -> None:
        self._format = ""
        self._context: Any = None
        self._parameters = b""
        self._theora_headers: dict[int, bytes] = {}
        self._pending: dict[int, tuple[Tag, Any]] = {}
        self._held: list[tuple[Any, Tag]] = []
        self._count = 0
        self._last: DecodedImage | None = None

    def pass_over(self, message: Any, tag: Tag) -> None:
        """Take a message whose picture is not wanted. It is decoded if a later one needs it."""
        has_picture, is_key = _contents(_format(message), bytes(message.data))
        if is_key and self._last:
            self._held.clear()
        self._held.append((message, tag))
        # The parameter sets may be sent only at the start, or only on their own.
        if not (self._last and has_picture) or len(self._held) > _MOST_HELD:
            self._catch_up()

    def decode(self, message: Any, tag: Tag) -> list[tuple[Tag, DecodedImage]]:
        """Return the pictures that are now ready, in the order of showing."""
        self._catch_up()
        return self._decode(message, tag)

    def flush(self) -> list[tuple[Tag, DecodedImage]]:
        """Return what is left at the end of the stream."""
        pictures = self._run(None) if self._context else []
        self._context = None
        return [*pictures, *self._lose(self._count)]

    def _catch_up(self) -> None:
        held, self._held = self._held, []
        for message, tag in held:
            self._decode(message, tag)

    def _decode(self, message: Any, tag: Tag) -> list[tuple[Tag, DecodedImage]]:
        import av

        described, content = _format(message), bytes(message.data)
        left = self.flush() if described != self._format else []
        self._format = described
        if described == "theora" and content and content[0] in _THEORA_HEADERS:
            self._theora_headers[content[0]] = content
            return self.flush()
        if not _contents(described, content)[0]:
            self._parameters = (self._parameters + content)[-_MOST_PARAMETER_BYTES:]
            return left
        self._count += 1
        self._pending[self._count] = tag, header_of(message)
        try:
            self._context = self._context or self._open()
        except ZsocError as error:
            return [*left, *self._lose(self._count, str(error))]
        # An empty packet would end the decoder's stream. Theora means by it the last picture again.
        if not content and described == "theora" and self._last:
            return [(tag, self._last._replace(header=self._pending.pop(self._count)[1]))]
        if not content:
            return [*left, *self._lose(self._count, "the packet is empty")]
        packet = av.Packet(self._parameters + content)
        packet.pts, self._parameters = self._count, b""
        return [*left, *self._run(packet), *self._lose(self._count - _MOST_DELAYED)]

    def _open(self) -> Any:
        import av

        # An encoder of ffmpeg's that has no other name is called as its decoder is.
        name = _decoder_name(self._format) or self._format.partition(";")[0].partition("_")[0]
        try:
            context: Any = av.CodecContext.create(name, "r")
            if context.type != "video":
                raise ValueError(name)
        except ValueError as error:
            raise ZsocError(
                f"the video codec '{self._format[:40]}' is not supported; use H.264 or H.265"
            ) from error
        # A thread for each frame would hold every picture back by as many frames.
        context.thread_type = "SLICE"
        context.options = {"max_pixels": str(MAX_PIXELS), "max_frame_delay": "1"}
        if name == "theora":
            headers = [self._theora_headers.get(kind) for kind in _THEORA_HEADERS]
            if None in headers:
                raise ZsocError("Theora's headers have not come; they are sent only at the start")
            context.extradata = b"".join(
                struct.pack(">H", len(each) & 0xFFFF) + each for each in filter(None, headers)
            )
        return context

    def _run(self, packet: Any) -> list[tuple[Tag, DecodedImage]]:
        import av

        try:
            frames = self._context.decode(packet)
        except av.FFmpegError as error:
            cause = f"the video is damaged ({first_line(error)})" if self._last else ""
            return self._lose(self._count, cause, since=self._count)
        pictures = []
        for frame in frames:
            if frame.pts not in self._pending:
                continue
            # What came before a key frame is shown before it, or never.
            pictures += self._lose(frame.pts - 1) if frame.key_frame else []
            tag, header = self._pending.pop(frame.pts)
            decode = partial(_frame_to_rgb, frame, self._format)
            self._last = DecodedImage(header, self._format, _bytes(frame), decode)
            pictures.append((tag, self._last))
        return pictures

    def _lose(self, until: int, cause: str = "", since: int = 0) -> list[tuple[Tag, DecodedImage]]:
        def refuse() -> Rgb:
            raise ZsocError(cause or "the video has had no key frame to start from")

        lost = [self._pending.pop(each) for each in list(self._pending) if since <= each <= until]
        return [(tag, DecodedImage(header, self._format, 0, refuse)) for tag, header in lost]


def _format(message: Any) -> str:
    return "theora" if hasattr(message, "granulepos") else encoding_of(message).lower()


def _decoder_name(described: str) -> str | None:
    names = (name for pattern, name in _DECODERS.items() if re.search(pattern, described.lower()))
    return next(names, None)


def _contents(described: str, content: bytes) -> tuple[bool, bool]:
    """Return whether a packet may hold a picture, and whether it surely holds a key frame."""
    if (units := _UNITS.get(_decoder_name(described) or "")) is None:
        return True, False
    type_of, pictures, keys = units
    types = {type_of(first[0]) for first in re.findall(b"\0\0\1(.)", content, re.DOTALL)}
    return not types or not types.isdisjoint(pictures), not types.isdisjoint(keys)


def _bytes(frame: Any) -> int:
    return sum(plane.buffer_size for plane in frame.planes)


def _frame_to_rgb(frame: Any, described: str) -> Rgb:
    if frame.is_corrupt:
        raise ZsocError("the video is damaged, or has lost packets")
    # ffmpeg_image_transport's third field is what it encoded, which may be a Bayer mosaic.
    if mosaic := re.match(r"[^;]*;[^;]*;(bayer_(rggb|bggr|gbrg|grbg))8", described):
        plane = frame.planes[0]
        rows = np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size)
        return to_rgb(rows[: frame.height, : frame.width], mosaic[1])
    # theora_image_transport uses all of 0 to 255, which Theora has no way to say.
    colours = {"src_color_range": "JPEG"} if described == "theora" else {}
    return np.ascontiguousarray(frame.to_ndarray(format="rgb24", **colours))
