"""A report's timelines and precision-recall curves, as (caption, picture) pairs."""

from collections.abc import Iterator

import numpy as np
from matplotlib.patches import Patch

from zsoc_ros.evaluation.page import figure_uri, plotting
from zsoc_ros.evaluation.recordings.ledger import Ledger, Span
from zsoc_ros.evaluation.recordings.mistakes import FOUND_COLOUR
from zsoc_ros.evaluation.recordings.tally import Tally

_CURVES_IN_A_PLOT = 8
_BANDS = {"In view": "#c3cad6", "Found": "#2b8a3e", "False find": FOUND_COLOUR}


def timelines(ledger: Ledger) -> Iterator[tuple[str, str]]:
    for span in ledger.spans:
        if recording := span.clip.recording:
            yield f"{recording.path} {recording.topic}", _timeline(ledger, span)


def _timeline(ledger: Ledger, span: Span) -> str:
    times_s = np.array(ledger.times_s[span.frames])
    edges_s = np.append(times_s, times_s[0] + (span.duration_s or 1))
    with plotting(11, 1 + 0.25 * len(ledger.tallies)) as figure:
        axes = figure.subplots()
        for row, tally in enumerate(ledger.tallies):
            counts = tally.true_counts, tally.hit_counts, tally.false_counts
            bands = (row - 0.4, 0.8), (row - 0.3, 0.3), (row, 0.3)
            for each, band, colour in zip(counts, bands, _BANDS.values(), strict=True):
                changes = np.diff(np.array(each[span.frames]) > 0, prepend=False, append=False)
                runs = edges_s[np.flatnonzero(changes)].reshape(-1, 2)
                # The edge keeps one frame in an hour visible.
                bars = [(start, end - start) for start, end in runs]
                axes.broken_barh(bars, band, color=colour, linewidth=0.5)
        axes.set_yticks(range(len(ledger.tallies)), [_name(tally) for tally in ledger.tallies])
        axes.set(xlim=edges_s[[0, -1]], ylim=(len(ledger.tallies) - 0.5, -0.5))
        axes.set_xlabel("Seconds from the start")
        axes.grid(False, axis="y")
        keys = [Patch(color=colour, label=name) for name, colour in _BANDS.items()]
        figure.legend(handles=keys, loc="outside upper right", ncols=len(keys))
        return figure_uri(figure)


def curves(ledger: Ledger) -> Iterator[tuple[str, str]]:
    """The targets with the most truth come first."""
    tallies = [tally for tally in ledger.tallies if any(tally.true_counts)]
    tallies.sort(key=lambda tally: -sum(tally.true_counts))
    for first in range(0, len(tallies), _CURVES_IN_A_PLOT):
        group = tallies[first : first + _CURVES_IN_A_PLOT]
        with plotting() as figure:
            axes, lines = figure.subplots(), []
            for tally in group:
                curve, counts = tally.curve(), tally.counts
                recall = curve.hits / curve.true_count
                precision = curve.hits / np.maximum(curve.finds, 1)
                start = precision[0] if len(precision) else 0
                lines += axes.step(np.append(0, recall), np.append(start, precision))
                if counts.precision is not None:
                    axes.plot(
                        counts.recall or 0, counts.precision, "o", color=lines[-1].get_color()
                    )
            axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xlabel="Recall", ylabel="Precision")
            figure.legend(lines, [_name(tally) for tally in group], loc="outside right upper")
            yield ", ".join(tally.target.label for tally in group), figure_uri(figure)


def _name(tally: Tally) -> str:
    label = tally.target.label
    return label if len(label) <= 30 else label[:27] + "..."
