"""Plots of what the packet network carried."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullFormatter

from crnsim.analysis import network, style
from crnsim.analysis.digest import AbsentError, Digest
from crnsim.sim.legends import legend
from crnsim.sim.log import FATES

MOST_APART = 60  # flows
_FATE_COLOURS = (style.BLUE, "#c5ced6", *style.COLOURS[1:])


def fates(ax: Axes, run: Digest) -> None:
    times = run.run.timeline(run.warmup_slots)
    width, below = times["end_s"] - times["start_s"], np.zeros(len(times))
    for fate, colour in zip(FATES, _FATE_COLOURS, strict=False):
        if times[fate].any():
            rate = (times[fate] / width).to_numpy()
            bars = times["start_s"], rate, width, below
            ax.bar(*bars, align="edge", color=colour, ec="white", lw=0.5, label=fate)
            below = below + rate
    ax.set(xlabel="Time of creation (s)", ylabel="Packets a second")
    ax.margins(x=0)
    legend(ax)


def flows(ax: Axes, run: Digest) -> None:
    rows = run.flows
    if len(rows) <= MOST_APART:
        points = rows["flow"], rows["delivery"], style.reach(rows, "delivery")
        ax.errorbar(*points, fmt="o", ms=4, color=style.BLUE, capsize=2, lw=1, clip_on=False)
        ax.set_xlabel("Flow")
    else:
        rows = rows.dropna(subset="delivery").sort_values("delivery", ignore_index=True)
        rows = rows.iloc[np.linspace(0, len(rows) - 1, min(len(rows), 500)).round().astype(int)]
        ax.plot(rows.index, rows["delivery"], color=style.BLUE, clip_on=False)
        band = rows.index, rows["delivery_low"], rows["delivery_high"]
        ax.fill_between(*band, color=style.BLUE, alpha=0.18, linewidth=0)
        ax.set_xlabel("Flows, from the worst served to the best")
    ax.set(ylabel="Share of packets delivered", ylim=(0, 1))
    ax.locator_params(axis="x", integer=True, min_n_ticks=1)


def delay(ax: Axes, run: Digest) -> None:
    delay_s, share = network.delays(run.run, run.warmup_slots)
    if not len(delay_s):
        raise AbsentError("no packet was delivered")
    delay_ms = 1e3 * delay_s
    ax.step(np.append(delay_ms[0], delay_ms), np.append(0, share), where="post", color=style.BLUE)
    for level, name, marker in ((0.5, "median", "o"), (0.95, "95%", "s"), (0.99, "99%", "D")):
        at = delay_ms[share.searchsorted(level)]
        shown = f"{name}: {float(f'{at:.3g}'):,g} ms"
        ax.plot(at, level, marker, color=style.INK, ms=5, label=shown)
    if delay_ms[-1] > 30 * delay_ms[0]:
        ax.set_xscale("log")
        ax.xaxis.set(major_formatter="{x:g}", minor_formatter=NullFormatter())
    else:
        ax.set_xlim(0, 1.05 * delay_ms[-1])
    ax.set(xlabel="Delay (ms)", ylabel="Share of delivered packets", ylim=(0, 1.02))
    legend(ax, ncols=3, handletextpad=0.1)
