"""Plots as image files, made without pyplot or a display."""

import io
import warnings

import matplotlib.style
from matplotlib.figure import Figure

from crnsim.analysis.report.parts import Plot
from crnsim.analysis.style import INK

_WIDTHS = {False: 5.0, True: 10.2}  # inches, by whether a plot is wide
_MOST_SVG_BYTES = 1_500_000
_STYLE = {
    # Text stays text, so the browser finds a font for any script.
    "svg.fonttype": "none",
    "svg.hashsalt": "crnsim",
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "font.size": 9.5,
    "legend.fontsize": "small",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#aab3bc",
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-5, 8),
    "grid.color": "#e6eaee",
    "lines.linewidth": 1.7,
    **dict.fromkeys(("xtick.color", "ytick.color"), "#aab3bc"),
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"), INK),
}


def picture(plot: Plot) -> tuple[str, bytes]:
    """Return a media type and an image: SVG, or PNG if that would be very large."""
    # The user's own settings, such as text.usetex, do not apply, and are put back afterwards.
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure((_WIDTHS[plot.wide], plot.height), layout="constrained")
        plot.draw(figure.add_subplot())
        blank = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(svg := io.BytesIO(), format="svg", dpi=150, metadata=blank)
        if svg.tell() <= _MOST_SVG_BYTES:
            return "image/svg+xml", svg.getvalue()
        figure.savefig(png := io.BytesIO(), format="png", dpi=130)
        return "image/png", png.getvalue()
