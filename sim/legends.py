"""A legend above the axes, where it hides no data and leaves room for a title."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import ScaledTranslation

_CHARACTERS_AN_INCH = 18


def legend(ax: Axes, **options: Any) -> None:
    """Draw a legend in as many columns as fit. The options are matplotlib's."""
    handles = options.pop("handles", None) or ax.get_legend_handles_labels()[0]
    if not handles:
        return
    # In characters, with their keys. Any of the labels may come to share a row.
    widths = sorted((len(str(handle.get_label())) + 7 for handle in handles), reverse=True)
    room = _CHARACTERS_AN_INCH * ax.bbox.width / ax.figure.dpi
    columns = options.pop("ncols", max(1, int((np.cumsum(widths) <= room).sum())))
    place: dict[str, Any] = {"loc": "lower left", "bbox_to_anchor": (0, 1), "ncols": columns}
    spacing: dict[str, Any] = {"borderaxespad": 0.2, "columnspacing": 1.2, "handlelength": 1.6}
    drawn = ax.legend(handles=handles, frameon=False, fontsize="small", **place | spacing | options)
    # matplotlib lifts a title over child axes, though not over a legend.
    inches = (math.ceil(len(handles) / columns) * 1.6 + 0.4) * drawn.prop.get_size_in_points() / 72
    above = ax.transAxes + ScaledTranslation(0, inches, ax.figure.dpi_scale_trans)
    ax.inset_axes((0, 0.99, 1, 0.01), transform=above).set_axis_off()
