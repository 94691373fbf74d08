"""Prints how many labels are misread, and which.

    ./run python benchmarks/labels.py

The reader was designed on labels.yaml, and only measured on labels_held_out.yaml.
"""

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
    for name in ("labels.yaml", "labels_held_out.yaml"):
        print(name)
        for group, kinds in yaml.safe_load(Path(__file__).with_name(name).read_text()).items():
            for kind, text in kinds.items():
                entries, wrong = text.split("; "), []
                for entry in entries:
                    label, _, expected = entry.partition(" = ")
                    if (got := reading(label)) != (REFUSED if group == REFUSED else expected):
                        wrong.append(f"    {label}: {got or 'a name'}")
                print(f"  {kind}: {len(wrong)} of {len(entries)}", *wrong, sep="\n")


if __name__ == "__main__":
    main()
