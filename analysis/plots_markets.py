"""Plots of the leases that a market made."""

from matplotlib.axes import Axes

from crnsim.analysis import markets, style
from crnsim.analysis.digest import AbsentError, Digest
from crnsim.sim.legends import legend

_DEALS = {
    "value": ("buyer's value", style.BLUE, "-"),
    "price": ("price", style.ORANGE, "-"),
    "cost": ("seller's cost", style.GREY, "--"),
}
_WELFARE = {
    "optimum": ("optimum", style.INK, ":"),
    "welfare": ("welfare", style.GREEN, "-"),
    "revenue": ("revenue", style.ORANGE, "-"),
}


def deals(ax: Axes, run: Digest) -> None:
    _lines(ax, run, "deals", _DEALS)
    ax.set_ylabel("Mean for a lease")


def welfare(ax: Axes, run: Digest) -> None:
    _lines(ax, run, "markets", _WELFARE)
    ax.set_ylabel("Mean for a market and period")


def _lines(ax: Axes, run: Digest, table: str, looks: dict[str, tuple[str, str, str]]) -> None:
    run.require(table, "this run had no market; give its scenario one")
    means = markets.over_time(run.run, run.warmup_slots, table, *looks)
    if means.empty:
        raise AbsentError("no deal was made")
    for column, (name, colour, dashes) in looks.items():
        if means[column].notna().any():
            marker = "o" * (len(means) < 15)
            ax.plot(means["time_s"], means[column], dashes + marker, color=colour, label=name)
    ax.update_datalim([(means["time_s"].iloc[0], 0)])
    ax.set_xlabel("Time (s)")
    legend(ax, ncols=3)
