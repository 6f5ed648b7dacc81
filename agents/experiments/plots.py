"""A figure's panels as a PNG."""

import io

from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import FuncFormatter

from .exhibit import Figure, Outcomes

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")


def plot(figure: Figure, outcomes: Outcomes) -> bytes:
    """Curves that differ only in their split share a colour, and the test curve is dashed."""
    canvas = Canvas(figsize=(5 * len(figure.panels), 3.6), layout="constrained")
    for axes, panel in zip(canvas.subplots(1, len(figure.panels)), figure.panels, strict=True):
        colours: dict[str, str] = {}
        for name, points in panel.curves.items():
            if not (curve := outcomes.curve(points)):
                continue
            group = name.replace("train", "").replace("test", "")
            axes.errorbar(
                [x for x, _ in curve],
                [value.mean for _, value in curve],
                [value.spread or 0 for _, value in curve],
                color=colours.setdefault(group, COLOURS[len(colours) % len(COLOURS)]),
                linestyle="--" if "test" in name else "-",
                marker="s" if "test" in name else "o",
                markersize=4,
                label=name,
            )
        if colours:
            axes.legend(frameon=False, fontsize="small", handlelength=3)
        if colours and panel.x_label == "passes":
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:g}"))
        axes.set(title=panel.title, xlabel=panel.x_label, ylabel=panel.y_label)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    return as_png(canvas)


def as_png(canvas: Canvas) -> bytes:
    """The same picture always gives the same bytes."""
    stream = io.BytesIO()
    canvas.savefig(stream, format="png", dpi=100, metadata={"Software": None})
    return stream.getvalue()
