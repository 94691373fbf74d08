"""Writes the bags that the tests read."""

import io
import struct
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from PIL import Image
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from support.fakes import scene
from zsoc_ros.core.boxes import Box
from zsoc_ros.core.results import Decision, Result, SeenObject
from zsoc_ros.sources.bags.schemas import standard_types
from zsoc_ros.sources.bags.writer import header, new, results
from zsoc_ros.sources.topics import COMPRESSED_IMAGE, IMAGE, TRANSPORT_TYPES

EPOCH_NS = 1_700_000_000 * 10**9
STEP_NS = 10**8
# A camera stamps a frame a little before the recorder gets it.
DELAY_NS = 7_000_000


def image(rgb, stamp_ns, frame_id="camera", encoding="rgb8"):
    height, width = rgb.shape[:2]
    data = np.frombuffer(rgb.tobytes(), dtype=np.uint8)
    size = height, width, encoding, 0, len(data) // height
    return new(IMAGE, header(stamp_ns, frame_id), *size, data)


def png(rgb, stamp_ns, frame_id="camera"):
    content = io.BytesIO()
    Image.fromarray(rgb).save(content, format="PNG", compress_level=1)
    data = np.frombuffer(content.getvalue(), dtype=np.uint8)
    return new(COMPRESSED_IMAGE, header(stamp_ns, frame_id), "png", data)


def encoded(frames, encoder="libx264", *, gap=4, b_frames=0, **options):
    """Return (frame number, packet) pairs in the order of sending. `gap` is between key frames."""
    context = av.CodecContext.create(encoder, "w")
    # An array with no channels is the planes of YUV.
    frames = [
        av.VideoFrame.from_ndarray(it, "rgb24" if it.ndim == 3 else "yuv420p") for it in frames
    ]
    context.height, context.width = frames[0].height, frames[0].width
    context.pix_fmt, context.time_base, context.thread_count = "yuv420p", Fraction(1, 10), 1
    context.gop_size, context.max_b_frames = gap, b_frames
    closed = f"keyint={gap}:min-keyint={gap}:open-gop=0:bframes={b_frames}:b-adapt=0"
    context.options = {"x264-params": closed, "x265-params": f"{closed}:log-level=none", **options}
    packets = []
    for number, frame in enumerate(frames):
        frame.pts = number
        packets += context.encode(frame)
    return [(packet.pts, bytes(packet)) for packet in (*packets, *context.encode(None))]


def video_message(kind, codec, content, stamp_ns):
    """`kind` is ffmpeg, foxglove or compressed."""
    about, data = header(stamp_ns, "camera"), np.frombuffer(content, np.uint8)
    fields = {
        "ffmpeg": (about, 0, 0, codec, 0, 0, False, data),
        "foxglove": (about.stamp, about.frame_id, data, codec),
        "compressed": (about, codec, data),
    }
    return new(TRANSPORT_TYPES[kind], *fields[kind])


def true_boxes(objects, stamp_ns):
    """A Detection2DArray of (label, box) or (label, box, id) entries."""
    seen = tuple(
        SeenObject(Box(*box), (Decision(label, "accepted", 1, 0, 0, 0, ""),), id="".join(name))
        for label, box, *name in objects
    )
    return results().accepted(Result(0, 0, stamp_ns, 0, seen), header(stamp_ns, "camera"))


def filmed(frames, topic="/image", make=image, step_ns=STEP_NS):
    """Yield the (topic, time, message) entries of a camera that shows `frames`."""
    for number, rgb in enumerate(frames):
        stamp_ns = EPOCH_NS + number * step_ns
        yield topic, stamp_ns + DELAY_NS, make(rgb, stamp_ns)


def moving_mug(count):
    """Frames that all differ."""
    return [scene(("mug", (10 + step, 20, 40 + step, 60))) for step in range(count)]


def write_bag(path, entries, storage="mcap", compression=None):
    """Write a ROS 2 folder. `compression` is file, message or storage."""
    plugin, store = rosbag2.StoragePlugin[storage.upper()], standard_types()
    writer = rosbag2.Writer(path, version=8, storage_plugin=plugin)
    if compression:
        mode = rosbag2.CompressionMode[compression.upper()]
        writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)
    _fill(writer, entries, store, store.serialize_cdr)
    return Path(path)


def write_ros1(path, entries, compression=None):
    writer = rosbag1.Writer(path)
    if compression:
        writer.set_compression(rosbag1.Writer.CompressionFormat[compression.upper()])
    _fill(writer, entries, get_typestore(Stores.ROS1_NOETIC), _as_ros1)
    return Path(path)


def write_ros1_mcap(path, entries):
    """What `mcap convert` makes of a ROS 1 bag, without chunks or an index."""

    def text(value):
        return struct.pack("<I", len(value)) + value.encode()

    def record(kind, body):
        return struct.pack("<BQ", kind, len(body)) + body

    magic, keys = b"\x89MCAP0\r\n", {}
    content = magic + record(1, text("ros1") + text("test"))
    for topic, time_ns, message in entries:
        kind = message.__msgtype__
        if topic not in keys:
            key = struct.pack("<H", keys.setdefault(topic, len(keys) + 1))
            definition, _ = get_typestore(Stores.ROS1_NOETIC).generate_msgdef(kind)
            schema = text(kind.replace("/msg", "")) + text("ros1msg") + text(definition)
            content += record(3, key + schema)
            content += record(4, key + key + text(topic) + text("ros1") + text(""))
        times = struct.pack("<HIQQ", keys[topic], 0, time_ns, time_ns)
        content += record(5, times + _as_ros1(message, kind))
    path.write_bytes(content + record(15, bytes(4)) + record(2, bytes(20)) + magic)
    return path


def _as_ros1(message, kind):
    store = standard_types()
    return bytes(store.cdr_to_ros1(store.serialize_cdr(message, kind), kind))


def _fill(writer, entries, store, serialize):
    connections = {}
    with writer:
        for topic, time_ns, message in entries:
            kind = message.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=store)
            writer.write(connections[topic], time_ns, serialize(message, kind))
