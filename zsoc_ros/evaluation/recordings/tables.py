"""A report's figures as rows of text, for the terminal and the page alike."""

from typing import Any

from rich.table import Table

from zsoc_ros.evaluation.text import render, table

Document = dict[str, Any]
Rows = list[list[str]]
"""The headings, then the rows."""

_RATIOS = {"Precision": "precision", "Recall": "recall", "F1": "f1"}
_COUNTS = {"Right": "true_positives", "False": "false_positives"}
_MISSES = {"Never boxed": "never_boxed", "Boxed but rejected": "boxed_but_rejected"}
_WHOLE_FRAMES = {"Whole frame, true": "whole_frame_true", "Whole frame, false": "whole_frame_false"}
_IN_TIME = {
    "False a minute": "false_finds_per_minute",
    "Appearances": "appearances",
    "Of them found": "appearances_found",
    "First find, s": "time_to_first_find_s",
}


def summary(document: Document) -> str:
    text = f"{document['frames']} frames"
    if document["duration_s"]:
        text += f" over {document['duration_s']:.1f} s"
    text += f", {document['frames_from_cache']} from the cache. Counts are of {document['unit']}. "
    latency = "Latency: median {median} ms, 95th percentile {p95} ms."
    return text + latency.format(**document["latency_ms"])


def target_rows(document: Document) -> Rows:
    entries = list(document["targets"])
    has_whole_frames = any(each[key] for each in entries for key in _WHOLE_FRAMES.values())
    # Intervals do not say where the object was, and so not whether a box was on it.
    misses = _MISSES if document["unit"] == "boxes" else {"Missed": "false_negatives"}
    summed = misses | (_WHOLE_FRAMES if has_whole_frames else {})
    columns = _RATIOS | _COUNTS | summed | (_IN_TIME if document["recordings"] else {})
    if len(entries) > 1:
        sums = {key: sum(each[key] for each in entries) for key in summed.values()}
        entries.append({"label": "(all)", **document["overall"], **sums})
    rows = [
        [each["label"], *(_cell(each.get(key)) for key in columns.values())] for each in entries
    ]
    return [["Target", *columns], *rows]


def why_rejected(document: Document) -> list[str]:
    heading = "Boxed but rejected" if document["unit"] == "boxes" else "Best boxes of missed frames"
    return [
        f"{heading}, {target['label']}: "
        + ", ".join(f"{count} by {reason}" for reason, count in target["rejections"].items())
        for target in document["targets"]
        if target["rejections"]
    ]


def recommendation_rows(document: Document) -> Rows:
    rows = [["Target", "min_score", "Recommended", "Checked F1, now", "Checked F1, tuned", "Why"]]
    for target in document["targets"]:
        advice = target["recommendation"]
        if check := advice["check"]:
            scores = (f"{each['min_score']:g}" for each in (target, advice))
            f1s = (_cell(check[name]["f1"]) for name in ("present", "tuned"))
            rows.append([target["label"], *scores, *f1s, advice["reason"]])
    return rows


def without_recommendation(document: Document) -> list[str]:
    labels: dict[str, list[str]] = {}
    for target in document["targets"]:
        if document["truth"] and not target["recommendation"]["check"]:
            labels.setdefault(target["recommendation"]["reason"], []).append(target["label"])
    return [f"No min_score for {', '.join(names)}: {why}." for why, names in labels.items()]


def budget_rows(document: Document) -> Rows:
    headings = "Budget a minute", "Absent, min", "min_score", "90% interval", "False tracks"
    rows = [["Target", *headings, "Why"]]
    for target in document["targets"]:
        if budget := target["budget"]:
            rate, minutes = f"{budget['false_per_minute']:g}", _cell(budget["minutes"])
            scores = ["-", "-"]
            if budget["min_score"]:
                scores = [str(budget["min_score"]), "{} to {}".format(*budget["interval"])]
            count = _cell(budget["false_tracks"])
            rows.append([target["label"], rate, minutes, *scores, count, budget["reason"]])
    return rows


def recording_rows(document: Document) -> Rows:
    columns = {"Frames": "frames", **_RATIOS, **_COUNTS, "Missed": "false_negatives"}
    rows = [
        [f"{each['source']} {each['topic'] or ''}", *(_cell(each[key]) for key in columns.values())]
        for each in document["recordings"]
    ]
    return [["Recording", *columns], *rows]


def as_text(document: Document) -> str:
    tables = [target_rows(document), recommendation_rows(document), budget_rows(document)]
    if len(document["recordings"]) > 1:
        tables.insert(1, recording_rows(document))
    drawn = [_table(headings, rows) for headings, *rows in tables if rows]
    notes = why_rejected(document) + without_recommendation(document)
    parts: list[str | Table] = [summary(document), *drawn, *notes]
    return render(each for part in parts for each in (part, ""))


def _cell(value: float | None) -> str:
    return "-" if value is None else str(value) if isinstance(value, int) else f"{value:.2f}"


def _table(headings: list[str], rows: Rows) -> Table:
    # Two lines keep the table within a terminal.
    return table(["\n".join(it.rsplit(" ", 1)) for it in headings], rows, texts=["Why"])
