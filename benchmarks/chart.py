"""Draws the README's chart."""

import matplotlib
from matplotlib.figure import Figure

_COLORS = ("#1b6ac9", "#9aa5b1", "#9cc3f0")


def draw(results, path, *, peers, baseline):
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9})
    figure = Figure(figsize=(8, 3.4), layout="constrained")
    figure.suptitle("Times faster than the official object API", fontweight="bold")
    for axes, task in zip(figure.subplots(1, 2, sharey=True), ("decode", "encode"), strict=True):
        for rank, (peer, color) in enumerate(zip(peers, _COLORS, strict=True)):
            ratios = [getattr(r[baseline], task) / getattr(r[peer], task) for r in results.values()]
            rows = [row + 0.27 * (rank - 1) for row in range(len(results))]
            axes.bar_label(
                axes.barh(rows, ratios, 0.25, color=color, label=peer),
                fmt="%.0f",
                padding=2,
                fontsize=8,
            )
        axes.set(title=task, xticks=[], yticks=range(len(results)), yticklabels=list(results))
        axes.set_ylim(len(results) - 0.5, -0.5)
        axes.margins(x=0.1)
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.legend(
        *axes.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False
    )
    figure.savefig(
        path, metadata={"Date": None, "Creator": None} if path.endswith(".svg") else None
    )
