"""The plots of `calibrate` and `bench recognisers`."""

import numpy as np
from matplotlib.figure import Figure

from facelatch.frame import Array
from facelatch_tools.report.charts import GREEN, RED, png
from facelatch_tools.site.people.calibration import BINS, Calibration


def distances(found: Calibration) -> bytes:
    figure = Figure(figsize=(8, 4.2), layout="constrained")
    axes = figure.subplots()
    own = np.histogram([each.lead for some in found.own.values() for each in some], BINS)[0]
    used = BINS[np.flatnonzero(own + found.between)]
    low, high = min(used[0], -0.01), max(used[-1], 0.01)
    step = max(1, round((high - low) * 8))  # about 60 bars, whatever the embedder's range
    starts = np.arange(0, len(own), step)
    groups = ("the same person", own, GREEN), ("two people", found.between, RED)
    for label, counts, color in groups:
        shares = np.add.reduceat(counts, starts) / max(1, counts.sum())
        label = f"{label} ({counts.sum():,} comparisons)"
        axes.stairs(shares, [*BINS[starts], 1], fill=True, alpha=0.6, color=color, label=label)
    axes.axvline(0, color="black", label="a match from here up")
    room = (high - low) / 10
    axes.set(xlim=(low - room, high + room), ylabel="share")
    axes.set_xlabel("a photo's score against a person, less that comparison's threshold")
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return png(figure)


def open_set_curves(curves: dict[str, tuple[Array, Array]], marked_rate: float) -> bytes:
    """Each curve is the shares of strangers and of members accepted, as its threshold falls."""
    figure = Figure(figsize=(7.5, 4.5), layout="constrained")
    axes = figure.subplots()
    for method, (strangers, members) in curves.items():
        axes.step(np.maximum(strangers, 1e-4), members, where="post", label=method)
    axes.axvline(marked_rate, color="black", linestyle=":")
    axes.set(xscale="log", xlim=(1e-3, 1), ylim=(0, 1.02))
    axes.set(xlabel="strangers accepted", ylabel="members accepted under their own name")
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return png(figure)
