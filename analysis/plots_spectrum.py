"""The spectrum timeline: bands of channels, one under another, against time."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.patches import Patch

from crnsim.analysis import spectrum, style
from crnsim.analysis.digest import AbsentError, Digest
from crnsim.analysis.spectrum import Grid
from crnsim.sim.arrays import Floats
from crnsim.sim.legends import legend

MOST_RULES = 6
_IDLE, _BUSY = ("idle", style.PALE), ("busy", "#56687a")
#: By truth (idle, busy, unknown) and then declaration.
_OUTCOMES = (
    *(_IDLE, ("false alarm", "#f0b400")),
    *(("missed", "#c8102e"), _BUSY),
    *(_IDLE, ("declared busy, truth unknown", "#7fb2d6")),
)
_ACTIVITY = {
    "busy": ("primaries on air", _BUSY[1]),
    "harmed": ("primaries harmed", "#c8102e"),
    "leased": ("leases in force", style.GREEN),
}
_GAP = 0.12
_MOST_PARTED = 10  # channels, by lines


def decisions(ax: Axes, run: Digest, center: int, rules: Sequence[int], grid: Grid) -> None:
    counts = spectrum.outcomes(run, center, rules, grid)
    bands = []
    if (truth := counts[0, :, :, :2].sum(axis=3)).any():
        bands.append(("truth", _mixed(truth, [_IDLE[1], _BUSY[1]])))
    flat = counts.reshape(*counts.shape[:3], -1)
    for number, sums in zip(rules, flat, strict=True):
        picture = _mixed(sums, [colour for _, colour in _OUTCOMES])
        bands.append((style.label(run.rules[number], run.knows(number)), picture))
    met = dict(key for key, some in zip(_OUTCOMES, flat.sum(axis=(0, 1, 2)), strict=True) if some)
    _stack(ax, grid, bands, (dict([_IDLE, _BUSY]) if truth.any() else {}) | met)
    where = f", at center {style.label(run.names(np.array([center]))[center])}"
    ax.set_xlabel(run.slot_label + where * (run.centers > 1))


def activity(ax: Axes, run: Digest, grid: Grid) -> None:
    if not (found := spectrum.activity(run, grid)):
        raise AbsentError("this run logged no decision, no primary's airtime and no lease")
    bands, keys = [], {}
    for name, level in found.items():
        (title, colour), most = _ACTIVITY[name], 1 if name == "busy" else level.max()
        share = (level / most).clip(0, 1)
        bands.append((title, _mixed(np.dstack((1 - share, share)), [style.PALE, colour])))
        amount = f"{most:.3g} at once" if name == "leased" else f"{100 * most:.3g}% of the time"
        keys[f"{name}, {amount}"] = colour
    _stack(ax, grid, bands, {"none": style.PALE} | keys)
    ax.set_xlabel("Slot")


def _mixed(weights: Floats, colours: list[str]) -> Floats:
    """Blend colours by [row, column, colour]. A cell with no weight is clear."""
    total = weights.sum(axis=2, keepdims=True)
    return np.asarray((weights @ to_rgba_array(colours) / np.where(total, total, 1)).clip(0, 1))


def _stack(ax: Axes, grid: Grid, bands: list[tuple[str, Floats]], keys: dict[str, str]) -> None:
    start, end = grid.slots.start, grid.slots.start + grid.shape[1] * grid.step
    for number, (_, picture) in enumerate(bands):
        extent = start, end, number + (1 - _GAP) / 2, number - (1 - _GAP) / 2
        ax.imshow(picture, extent=extent, aspect="auto", interpolation="none")
    style.name_rows(ax, [name for name, _ in bands])
    ax.set(xlim=(start, grid.slots.stop), ylim=(len(bands) - 0.5, -0.5))
    ax.locator_params(axis="x", integer=True)
    ax.grid(False)
    ax.spines[["left", "top", "right"]].set_visible(False)
    if 1 < (count := len(grid.channels)) <= _MOST_PARTED:
        between = (np.arange(1, count) / count - 0.5) * (1 - _GAP)
        ax.hlines((np.arange(len(bands))[:, None] + between).ravel(), start, end, "white", lw=0.6)
    if count > 1:
        named = np.unique(np.linspace(0, count - 1, min(count, max(2, 18 // len(bands)))).round())
        within = ((named + 0.5) / count - 0.5) * (1 - _GAP)
        side = ax.secondary_yaxis("right")
        names = [style.label(grid.channels[int(channel)]) for channel in named] * len(bands)
        side.set_ticks((np.arange(len(bands))[:, None] + within).ravel(), names, size="x-small")
        side.set_ylabel("Channel")
        side.tick_params(length=0)
        side.spines["right"].set_visible(False)
    patches = [Patch(fc=colour, ec=style.GREY, lw=0.4, label=key) for key, colour in keys.items()]
    legend(ax, handles=patches, ncols=len(patches))
