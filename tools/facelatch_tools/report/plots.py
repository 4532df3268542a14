"""The plots of `calibrate` and `bench recognisers`."""

import numpy as np
from matplotlib.figure import Figure

from facelatch.frame import Array
from facelatch_tools.report.charts import GREEN, RED, png
from facelatch_tools.site.people.calibration import BINS, Calibration


def distances(found: Calibration) -> bytes:
    figure = Figure(figsize=(8, 4.2), layout="constrained")
    axes = figure.subplots()
    own = np.histogram([score for scores in found.own.values() for score in scores], BINS)[0]
    used = np.flatnonzero(own + found.between)
    low = min(BINS[used[0]], 2 * found.threshold - 1)
    step = max(1, round((1 - low) * 8))  # about 60 bars, whatever the embedder's range
    starts = np.arange(0, len(own), step)
    groups = ("the same person", own, GREEN), ("two people", found.between, RED)
    for label, counts, color in groups:
        shares = np.add.reduceat(counts, starts) / max(1, counts.sum())
        label = f"{label} ({counts.sum():,} comparisons)"
        axes.stairs(shares, [*BINS[starts], 1], fill=True, alpha=0.6, color=color, label=label)
    axes.axvline(found.threshold, color="black", label=f"threshold {found.threshold:.3g}")
    axes.set(xlim=(low - (1 - low) / 20, 1), xlabel="score of a photo against a person")
    axes.set_ylabel("share")
    flip = (lambda x: 1 - np.asarray(x),) * 2
    axes.secondary_xaxis("top", flip).set_xlabel("cosine distance")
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
