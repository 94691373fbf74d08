"""The rows of wrong_goals.py for targets by example, on a folder as robot_views.py reads it."""

from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from robot_views import Claim, matched

from zsoc_ros import Finder
from zsoc_ros.core.boxes import Region
from zsoc_ros.core.frames import Frame
from zsoc_ros.core.targets import LEAST_SIDE_PX, ExampleRequest, Targets
from zsoc_ros.evaluation.truth.box_files import AnnotatedPicture, read_annotated_pictures, read_coco
from zsoc_ros.support.progress import progress

EXAMPLE_COUNT, LEAST_PICTURES = 3, 2
# Every third picture is scored. The examples come from the others, as did all tuning.
STEP = 3


def examples(label: str, pictures: list[AnnotatedPicture]) -> list[np.ndarray]:
    """Cut out the largest box of its kind from each of three evenly spaced pictures."""
    crops = []
    for picture in pictures:
        boxes = [true.box for true in picture.boxes if true.label == label]
        box = max(boxes, key=lambda it: it.area, default=None)
        if box and min(box.width, box.height) >= LEAST_SIDE_PX:
            crops.append(picture.rgb[Region(*map(int, box)).slices].copy())
    if len(crops) < EXAMPLE_COUNT:
        return []
    return [crops[(2 * at + 1) * len(crops) // (2 * EXAMPLE_COUNT)] for at in range(EXAMPLE_COUNT)]


def row(finder: Finder, folder: Path) -> tuple[str, str]:
    (file,) = folder.rglob("*.json")
    pictures = sorted(read_annotated_pictures(folder, read_coco(file)), key=lambda it: it.path.name)
    scored, others = pictures[::STEP], [it for at, it in enumerate(pictures) if at % STEP]
    shown = Counter(label for it in scored for label in {true.label for true in it.boxes})
    targets = [
        finder.make_target(ExampleRequest.checked(label, crops))
        for label in sorted(shown)
        if shown[label] >= LEAST_PICTURES and (crops := examples(label, others))
    ]
    accepts, founds, absents = [], defaultdict(list), []
    for picture in progress(scored, folder.name):
        seen = finder.stills().process(Frame(picture.rgb), Targets(), later=targets).observations
        for target in targets:  # One at a time, so that they do not help one another.
            truth = [true.box for true in picture.boxes if true.label == target.label]
            found = finder.decide(seen, Targets((target,))).accepted
            claims = [Claim(it.box, it.score, True) for it in found if it.localized]
            hits = [is_right for _, is_right in matched(claims, truth)]
            accepts += hits
            if truth:
                founds[target.label].append(hits[:1] == [True])
            else:
                absents.append(bool(hits))
    found = np.mean([np.mean(each) for each in founds.values()])
    figures = f"precision {np.mean(accepts):.2f} of {len(accepts)}, found {found:.2f}"
    figures += f", absent {np.mean(absents):.1%}" if absents else ""
    return f"By example, {folder.name}: {len(targets)} kinds in {len(scored)} pictures", figures
