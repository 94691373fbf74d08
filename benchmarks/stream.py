"""Prints the tables for a moving camera in docs/results.md.

    ./run python benchmarks/stream.py boxed DATA/walks HOUSE FRAMES
    ./run python benchmarks/stream.py speed DATA/walks

`boxed` compares a stream with running everything on every frame. HOUSE holds the simulator, which
needs moderngl, and FRAMES keeps what it renders. Run `speed` with nothing else running. Every
label is sought in a pass of its own.
"""

import argparse
import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean, geometric_mean, median

import numpy as np
from stream_footage import WALK_LABELS, Clip, Truth, stretch, walk, walk_footage

from zsoc_ros import Finder, Settings
from zsoc_ros.core.boxes import Box, Cutout
from zsoc_ros.core.frames import Frame, Geometry
from zsoc_ros.core.results import Result, SeenObject
from zsoc_ros.core.targets import TargetRequest, Targets
from zsoc_ros.evaluation.speed import timing
from zsoc_ros.models.encoders.encoder import load_encoder
from zsoc_ros.perception.stream import STAGES

CLIPS = {
    "Tuned on": ("kitchen", "house1", "house2", "house11", "house12"),
    "Held out": ("house31", "house32", "lounge"),
}
# Every so many frames are scored. The baseline's wrong boxes need every crop, so those are rarer.
SCORED_EVERY, COMPLETE_EVERY = 2, 30

Finds = list[list[SeenObject]]
"""Each frame's accepted boxes for one label."""


class SparingEncoder:
    """Spares the baseline the crops that cannot box a known object."""

    def __init__(self, settings: Settings) -> None:
        self._encoder = load_encoder(settings)
        self.truths: Sequence[Truth] | None = None
        (self._blank,) = self._encoder.embed_photos([np.zeros((8, 8, 3), np.uint8)])

    def __getattr__(self, name: str) -> object:
        return getattr(self._encoder, name)

    def embed_crops(self, cutouts: Sequence[Cutout]) -> np.ndarray:
        return np.stack(
            [
                self._encoder.embed_crops([it])[0]
                if self._matters(Box(*it.region))
                else self._blank
                for it in cutouts
            ]
        )

    def _matters(self, crop: Box) -> bool:
        return self.truths is None or any(it.counts and it.may_be_in(crop) for it in self.truths)


def accepted(result: Result) -> list[SeenObject]:
    return [seen for seen in result.accepted if seen.localized]


def baseline(clip: Clip, finder: Finder, encoder: SparingEncoder) -> dict[str, Finds]:
    targets = [finder.make_target(TargetRequest(label)) for label in clip.labels]
    finds = {label: [] for label in clip.labels}
    for number, (frame, truths) in enumerate(zip(clip.frames, clip.truths, strict=True)):
        encoder.truths = truths if number % COMPLETE_EVERY else None
        seen = None
        is_wanted = encoder.truths is None or any(it.counts for it in truths)
        if is_wanted and not number % SCORED_EVERY:
            seen = finder.stills().process(replace(frame), Targets(), later=targets).observations
        for it in targets:
            finds[it.label].append(accepted(finder.decide(seen, Targets((it,)))) if seen else [])
    encoder.truths = None
    return finds


def streamed(
    frames: list[Frame], finder: Finder, *, has_poses: bool
) -> tuple[Finds, timing.Timings]:
    stream, timings = finder.stream(), timing.Timings()
    # Always a copy, since the detector's boxes are kept for as long as a frame lives.
    given = (replace(it, geometry=it.geometry if has_poses else Geometry()) for it in frames)
    return [accepted(timings.process(stream, frame, STAGES)) for frame in given], timings


def counted(clip: Clip, label: str, ours: Finds, theirs: Finds) -> Counter[str]:
    counts, found, ids = Counter(), defaultdict(set), defaultdict(set)
    for number, truths in list(enumerate(clip.truths))[::SCORED_EVERY]:
        truths = [it for it in truths if it.key[0] == label]
        counts["in view"] += sum(it.counts for it in truths)
        for name, finds in (("ours", ours[number]), ("theirs", theirs[number])):
            for truth in (it for it in truths if it.counts):
                if hits := [seen for seen in finds if truth.is_boxed_by(seen.box)]:
                    counts[name] += 1
                    found[name].add(truth.key)
                    ids[truth.key] |= {hits[0].id} - {None}
            wrong = sum(not any(it.excuses(seen.box) for it in truths) for seen in finds)
            counts[f"{name} wrong"] += 0 if number % COMPLETE_EVERY else wrong
            counts["all wrong"] += wrong if name == "ours" else 0
    counts.update(objects=len(found["theirs"]), never=len(found["theirs"] - found["ours"]))
    counts.update(ids=sum(map(len, ids.values())), followed=len(found["ours"]))
    return counts


def boxed_cells(it: Counter[str]) -> list[str]:
    return [
        f"{it['in view']}",
        f"{it['ours']} to {it['theirs']}, {it['ours'] / max(it['theirs'], 1):.0%}",
        f"{it['never']} of {it['objects']}",
        f"{it['ours wrong']} to {it['theirs wrong']}",
        f"{it['all wrong']}",
        f"{it['ids'] / max(it['followed'], 1):.1f}",
        f"{it['crops'] / it['frames']:.2f}",
    ]


def boxed_rows(chosen: argparse.Namespace, settings: Settings) -> Iterator[list[str]]:
    finder = Finder(settings, encoder=(encoder := SparingEncoder(settings)))
    totals = defaultdict(Counter)
    for part, names in CLIPS.items():
        for name in (it for it in names if it in (chosen.only or names)):
            if name in WALK_LABELS:
                clip = walk(chosen.walks, name, settings)
            else:
                clip = stretch(
                    chosen.house, int(name.removeprefix("house")), chosen.frames, settings
                )
            shown = [any(it.counts for it in truths) for truths in clip.truths[::SCORED_EVERY]]
            print(f"{name}: {sum(shown)} of {len(shown)} scored frames show an object", flush=True)
            for label, theirs in baseline(clip, finder, encoder).items():
                finder.set_target(label)
                for poses in chosen.poses:
                    ours, timings = streamed(clip.frames, finder, has_poses=poses == "with")
                    counts = counted(clip, label, ours, theirs)
                    counts.update(crops=timings.crop_count, frames=len(clip.frames))
                    print(f"  {label}, {poses} poses", *boxed_cells(counts), sep=" | ", flush=True)
                    totals[part, "Walk" if name in WALK_LABELS else "House", poses].update(counts)
                    totals["All", "Both", poses].update(counts)
    yield [
        *("Part", "Footage", "Poses", "In view", "Boxed, to the baseline", "Objects never found"),
        *("Wrong, to the baseline", "Wrong in all frames", "Ids an object", "Crops a frame"),
    ]
    for key in sorted(totals, reverse=True):
        yield [*key, *boxed_cells(totals[key])]


def speed_rows(chosen: argparse.Namespace, settings: Settings) -> Iterator[list[str]]:
    finder, groups = Finder(settings), defaultdict(list)
    finder.warm_up()
    for name, labels in WALK_LABELS.items():
        footage, alone_s = walk_footage(chosen.walks, name), {}
        frames = list(footage.frames(settings))
        for peer, run, size in (
            ("YOLO", timing.run_detector, 40),
            ("OWL-ViT", timing.run_open_detector, 8),
        ):
            (timings,) = run(settings, [footage], [timing.spread(len(frames), size)]).timings
            alone_s[peer] = median(each["frame"] for each in timings.frames)
            print(f"{name}: {peer} alone takes {alone_s[peer]:.3f} s", flush=True)
        for label in (it for it in labels if it in (chosen.only or labels)):
            peer = "YOLO" if finder.set_target(label).open_queries is None else "OWL-ViT"
            for poses in chosen.poses:
                _, timings = streamed(frames, finder, has_poses=poses == "with")
                speedup = alone_s[peer] / fmean(each["frame"] for each in timings.frames)
                print(f"  {label}, {poses} poses: {speedup:.2f}x", flush=True)
                groups[peer, poses].append((speedup, timings))
    yield ["Peer", "Poses", "Against it", "Frames a second", "Crops a frame", " + ".join(STAGES)]
    for key, runs in groups.items():
        times = [frame for _, timings in runs for frame in timings.frames]
        yield [
            *key,
            f"{geometric_mean(speedup for speedup, _ in runs):.2f}x",
            f"{1 / fmean(it['frame'] for it in times):.1f}",
            f"{sum(timings.crop_count for _, timings in runs) / len(times):.2f}",
            " + ".join(f"{1000 * fmean(it[stage] for it in times):.0f}" for stage in STAGES)
            + " ms",
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parts = parser.add_subparsers(required=True)
    for name, rows, folders, only in (
        ("boxed", boxed_rows, ("walks", "house", "frames"), CLIPS),
        ("speed", speed_rows, ("walks",), WALK_LABELS),
    ):
        part = parts.add_parser(name)
        part.set_defaults(rows=rows)
        for folder in folders:
            part.add_argument(folder, type=Path)
        part.add_argument("--only", nargs="+", choices=sum(only.values(), ()))
        part.add_argument("--poses", nargs="+", default=["with", "no"], choices=["with", "no"])
        part.add_argument("--detector", default=Settings().detector)
        part.add_argument("--threads", type=int, default=0)
    chosen = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    given = {"detector": chosen.detector, "threads": chosen.threads}
    settings = Settings(negative_source="lexicon", target_frame="map", **given)
    for row in list(chosen.rows(chosen, settings)):
        print("|", " | ".join(row), "|")


if __name__ == "__main__":
    main()
