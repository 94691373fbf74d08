"""Reads the names in a language model's reply, whatever shape it gave them."""

import json
import re

from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.labels import clean_label, plain

MAX_REPLY_CHARACTERS = 20_000
_MAX_WORDS = 5

_JSON_ARRAY = re.compile(r'\[\s*["{]')
# A string that never closes matches too, or the search would start anew at each quote inside it.
_JSON_VALUE = re.compile(r'"((?:[^"\\]|\\.)*)("?)(\s*:)?')
_MARKER = re.compile(r"^\s*(?:[-*+•]\s+|\(?\d+[.):]\s*)")
_INLINE_NUMBER = re.compile(r"\s(?=\d+[.)]\s)")
_EXPLANATION = re.compile(r"(?::|\s[-\u2013\u2014]\s|\s?\().*")
_NAME = re.compile(r"[^\W_](?:[\w '\u2019&./-]*[^\W_])?")
# Words that show up in sentences and refusals, but not in the names of things.
_SENTENCE = re.compile(
    r"\b(i|you|we|it|they|is|are|was|were|be|have|has|here|there|this|that|these|those|sure|sorry|"
    r"cannot|can't|not|no|none|okay|certainly|however|unfortunately|please|etc|such as)\b"
)


def parse_names(reply: str, *, is_cut_off: bool = False) -> list[str]:
    """Read JSON, whole or cut off, a list with or without markers, or names between commas."""
    # Some servers put the opening tag in the prompt, and a thought may never end.
    text = reply.rpartition("</think>")[2].partition("<think>")[0][:MAX_REPLY_CHARACTERS]
    if array := _JSON_ARRAY.search(text):
        items = _json_items(text[array.start() :])
    else:
        items = _plain_items(text)[: -1 if is_cut_off else None]
    return [name for name in map(_as_name, items) if name]


def _json_items(text: str) -> list[str]:
    # Not json.loads on the whole: a reply that ran out of tokens still holds good names.
    items = []
    for body, is_closed, is_key in _JSON_VALUE.findall(text.partition("]")[0]):
        try:
            items += [json.loads(f'"{body}"')] if is_closed and not is_key else []
        except ValueError:
            continue
    return items


def _plain_items(text: str) -> list[str]:
    lines = [line.strip() for line in _INLINE_NUMBER.sub("\n", text).splitlines() if line.strip()]
    marked = [_MARKER.sub("", line) for line in lines if _MARKER.match(line)]
    if marked:
        return marked
    for line in lines:
        parts = re.split(r"[,;]", line.rpartition(":")[2])
        # Prose has commas too, so most of the parts must look like names.
        if len(parts) >= 2 and sum(bool(_as_name(part)) for part in parts) > 0.7 * len(parts):
            return parts
    unmarked = [line for line in lines if not line.endswith((":", "!")) and line[0] not in "`#"]
    return unmarked if len(unmarked) > 1 else []


def _as_name(item: str) -> str:
    text = _EXPLANATION.sub("", item).strip(" \t*_`\"'[].,;\u201c\u201d")
    try:
        name = plain(clean_label(re.sub(r"^(and|or) ", "", text)))
    except ZsocError:
        return ""
    is_name = _NAME.fullmatch(name) and len(name.split()) <= _MAX_WORDS and not name.isdigit()
    return name if is_name and not _SENTENCE.search(name) else ""
