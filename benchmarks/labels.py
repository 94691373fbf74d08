"""Prints how many of the labels in labels.yaml are misread, and which.

    ./run python benchmarks/labels.py

A label's checksum puts it in one of two halves. The reader was designed on the first.
"""

import zlib
from pathlib import Path

import yaml

from zsoc_ros.targets.phrases import PhraseError, read

REFUSED = "refused"


def reading(label: str) -> str:
    try:
        return read(label).reading
    except PhraseError:
        return REFUSED


def main() -> None:
    groups = yaml.safe_load(Path(__file__).with_name("labels.yaml").read_text())
    for group, kinds in groups.items():
        for kind, text in kinds.items():
            counts, wrong = [0, 0], [[], []]
            for entry in text.split("; "):
                label, _, expected = entry.partition(" = ")
                half = zlib.crc32(label.encode()) % 2
                counts[half] += 1
                if (got := reading(label)) != (REFUSED if group == REFUSED else expected):
                    wrong[half].append(f"  {label}: {got or 'a name'}")
            shares = (f"{len(it)} of {count}" for it, count in zip(wrong, counts, strict=True))
            print(f"{kind}: {' and '.join(shares)}", *wrong[0], *wrong[1], sep="\n")


if __name__ == "__main__":
    main()
