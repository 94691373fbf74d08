"""Rebuilds zsoc_ros/data/lexicon from WordNet 3.0, ImageNet-12k's nouns and extra_words.yaml.

sudo apt-get install wordnet-base
./run python tools/make_lexicon.py
"""

import argparse
import gzip
from collections import Counter, defaultdict
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import yaml

from zsoc_ros.models.encoders.caching_encoder import CachingEncoder
from zsoc_ros.settings import Settings
from zsoc_ros.targets.lexicon import embed_words, save_vectors, vectors_name
from zsoc_ros.targets.wordnet import LEXICON_DIR

PERSON = 18
# WordNet's files of things that can be seen: tops, animals, artifacts, body parts, food, natural
# objects, people, plants and substances.
VISIBLE_FILES = {3, 5, 6, 8, 13, 17, PERSON, 20, 27}

# Where WordNet's tree departs from everyday speech: these parents replace its own.
EVERYDAY_PARENTS = {
    "04019101": ["04524313"],  # public transport is a vehicle
    "04576211": ["04524313"],  # a wheeled vehicle is no container
    "03797390": ["03241496", "03147509"],  # a mug is a drinking vessel, and a cup
}


class Synset(NamedTuple):
    lexicographer_file: int
    lemmas: list[str]
    parents: list[str]


def read_synsets(wordnet: Path) -> dict[str, Synset]:
    synsets = {}
    for fields in read_rows(wordnet / "data.noun"):
        end = 4 + 2 * int(fields[3], 16)
        pointers = fields[end + 1 : end + 1 + 4 * int(fields[end])]
        parents = [pointers[at + 1] for at in range(0, len(pointers), 4) if pointers[at] == "@"]
        synsets[fields[0]] = Synset(
            int(fields[1]), fields[4:end:2], EVERYDAY_PARENTS.get(fields[0], parents)
        )
    return synsets


def read_rows(path: Path) -> list[list[str]]:
    return [line.split() for line in path.read_text().splitlines() if not line.startswith(" ")]


def spelled(lemma: str) -> str:
    return lemma.replace("_", " ").lower()


def choose_words(synsets: dict[str, Synset]) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
    """Return each word's own synsets, and for the extra words the synsets that they fall under."""
    words = defaultdict(list)
    for name in (files("timm") / "data/_info/imagenet12k_synsets.txt").read_text().split():
        synset = synsets[name[1:]]
        if synset.lexicographer_file != PERSON:
            words[spelled(synset.lemmas[0])].append(name[1:])
    extras = yaml.safe_load(Path(__file__).with_name("extra_words.yaml").read_text())
    return words, extras


def write_hierarchy(wordnet: Path, synsets: dict[str, Synset], needed: set[str]) -> None:
    sense_order = {row[0]: row[-int(row[2]) :] for row in read_rows(wordnet / "index.noun")}
    waiting = needed | {
        key
        for key, synset in synsets.items()
        if synset.lexicographer_file in VISIBLE_FILES and synset.parents
    }
    kept = set()
    while waiting:
        kept |= waiting
        waiting = {parent for key in waiting for parent in synsets[key].parents} - kept
    lines = []
    for key in sorted(kept):
        _, lemmas, parents = synsets[key]
        ranked = [f"{spelled(lemma)}:{sense_order[lemma.lower()].index(key)}" for lemma in lemmas]
        lines.append(f"{key}\t{' '.join(parents)}\t{'|'.join(ranked)}\n")
    (LEXICON_DIR / "hierarchy.tsv.gz").write_bytes(gzip.compress("".join(lines).encode(), mtime=0))


def write_adjectives(wordnet: Path) -> None:
    """Write the words that are adjectives more often than nouns, such as 'old'."""
    nouns = {row[0] for row in read_rows(wordnet / "index.noun")}
    lead: Counter[str] = Counter()
    for key, _, count in read_rows(wordnet / "cntlist.rev"):
        lemma, _, kind = key.partition("%")
        lead[lemma] += int(count) * {"1": -1, "3": 1, "5": 1}.get(kind[0], 0)
    rows = read_rows(wordnet / "data.adj")
    lemmas = {it.partition("(")[0] for row in rows for it in row[4 : 4 + 2 * int(row[3], 16) : 2]}
    # Those with a capital, such as 'Russian', begin names.
    words = (it for it in lemmas if it.isalpha() and it.islower())
    lines = sorted(f"{it}\n" for it in words if lead[it] > 0 or it not in nouns)
    (LEXICON_DIR / "adjectives.tsv.gz").write_bytes(gzip.compress("".join(lines).encode(), mtime=0))


def write_verbs(wordnet: Path) -> None:
    lines = sorted(f"{row[0]}\n" for row in read_rows(wordnet / "index.verb") if row[0].isalpha())
    (LEXICON_DIR / "verbs.tsv.gz").write_bytes(gzip.compress("".join(lines).encode(), mtime=0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--wordnet", type=Path, default=Path("/usr/share/wordnet"))
    wordnet = parser.parse_args().wordnet

    synsets = read_synsets(wordnet)
    words, extras = choose_words(synsets)
    rows = {word: f"{' '.join(keys)}\t" for word, keys in words.items()}
    for parent, kinds in extras.items():
        rows.update(dict.fromkeys(kinds, "\t" if parent == "background" else f"\t{parent}"))
    lines = [f"{word}\t{rows[word]}".rstrip() + "\n" for word in sorted(rows)]
    (LEXICON_DIR / "words.tsv").write_text("".join(lines))
    needed = {key for keys in words.values() for key in keys} | set(extras) - {"background"}
    write_hierarchy(wordnet, synsets, needed)
    write_adjectives(wordnet)
    write_verbs(wordnet)
    plurals = [f"{spelled(row[0])}\t{spelled(row[1])}\n" for row in read_rows(wordnet / "noun.exc")]
    (LEXICON_DIR / "plurals.tsv").write_text("".join(plurals))

    encoder = CachingEncoder(Settings(device="cpu", runtime="openvino"))
    for outdated in LEXICON_DIR.glob("*.safetensors"):
        outdated.unlink()
    name = vectors_name(encoder, sorted(rows))
    save_vectors(LEXICON_DIR / name, embed_words(encoder, sorted(rows)))


if __name__ == "__main__":
    main()
