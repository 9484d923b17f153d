"""The sweep as one figure."""

import io
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wakeloom.sweep.summary import Row


def _width(row: Row) -> str:
    return f"k = {row.k}, {row.k_ms:.0f} ms"


def _bars(axes: Axes, rows: list[Row], title: str, series: dict[str, list[float]], number_format: str) -> None:
    width = 0.8 / len(series)
    for index, (name, values) in enumerate(series.items()):
        bars = axes.bar(
            np.arange(len(rows)) + width * (index + 0.5) - 0.4, values, width, label=name, color=("0.3", "0.7")[index]
        )
        axes.bar_label(bars, fmt=number_format, fontsize=8)
    axes.set_xticks(range(len(rows)), [_width(row).replace(", ", "\n") for row in rows])
    axes.set(title=title, yticks=[])
    axes.margins(y=0.3)
    if len(series) > 1:
        axes.legend(frameon=False, ncols=2, loc="upper center")


def _recall_against_size(axes: Axes, rows: list[Row], widest: list[Row]) -> None:
    for index, width in enumerate(widest):
        line = [row for row in rows if row.k == width.k]
        clips = [row.clips * 1.04 ** (index - len(widest) / 2) for row in line]  # apart, so that no bar hides another
        reach = [(row.recall - row.seeds_95_low, row.seeds_95_high - row.recall) for row in line]
        axes.errorbar(clips, [row.recall for row in line], np.transpose(reach), marker="o", label=_width(width))
    sizes = sorted({row.clips for row in rows})
    axes.set(title=f"recall at {rows[0].alarms_per_hour:g} false alarms an hour", xscale="log", xlabel="training clips")
    axes.set_xticks(sizes, map(str, sizes))
    axes.minorticks_off()
    axes.yaxis.set_major_formatter("{x:.0%}")


def figure_png(all_rows: list[Row], trials: list[dict[str, Any]]) -> bytes:
    """At the first false-alarm rate. All panels but the first show the largest number of clips."""
    rows = [row for row in all_rows if row.alarms_per_hour == all_rows[0].alarms_per_hour]
    widths = [row for row in rows if row.clips == rows[-1].clips]
    figure = Figure((13, 7), layout="constrained")
    recall, word_end, delay, share, accuracy, frames = figure.subplots(2, 3).flat
    _recall_against_size(recall, rows, widths)
    for row in widths:
        curves = [trial["word_end"] for trial in trials if (trial["k"], trial["clips"]) == (row.k, row.clips)]
        word_end.plot(*np.mean(curves, axis=0).T, label=_width(row))
    word_end.set(title="mean score around the word's end", xlabel="ms from the end", ylim=(0, 1))
    figure.legend(handles=word_end.get_lines(), loc="outside upper center", ncols=6, frameon=False)
    for axes, title, columns, number_format in (
        (delay, "median delay, ms", {"": "median_delay_ms"}, "{:.0f}"),
        (share, "share of frames labelled 1", {"": "positive_share"}, "{:.1%}"),
        (accuracy, "frame accuracy", {"model": "frame_accuracy", "all zeros": "all_zero_accuracy"}, "{:.1%}"),
        (frames, "frames, at a score of 0.5", {"precision": "frame_precision", "recall": "frame_recall"}, "{:.0%}"),
    ):
        series = {name: [getattr(row, column) for row in widths] for name, column in columns.items()}
        _bars(axes, widths, title, series, number_format)
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=90)
    return image.getvalue()
