"""``crnsim.fuse`` and the command ``crnsim fuse``. The rest loads when one is called."""

import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias, cast

import typer

from crnsim import options, own_code

if TYPE_CHECKING:
    import pandas as pd

    from crnsim.actors.fusion import BatchRule
    from crnsim.actors.sensing import Detector
    from crnsim.analysis.run import Run
    from crnsim.sim.storage import Place

    Rule: TypeAlias = BatchRule | Mapping[str, Any] | str


def fuse(
    reports: "str | os.PathLike[str] | pd.DataFrame",
    out: "Place | None" = None,
    *,
    rules: "Sequence[Rule] | Rule" = ("svm_ds",),
    samples: int | None = None,
    idle_slots: int = 0,
    detector: "Detector | Mapping[str, Any] | str | None" = None,
    trust_slots: int | None = None,
    progress: bool | None = None,
) -> "Run":
    """Run fusion rules on recorded reports: a DataFrame, a file, or a run that kept its own.

    The columns are ``slot``, ``user``, and ``energy`` or ``power_db``; ``snr_db``, ``center``,
    ``channel`` and ``pu_active`` are optional. ``samples`` is what an idle energy averages.
    ``idle_slots`` says that so many slots at the start were idle, and calibrates each sensor on
    them instead. ``detector`` is a detector, or settings such as ``{"report": "vote"}``.
    ``out`` and ``progress`` are as for ``run``.
    """
    from crnsim.actors.recorded_fusion import Replay, fuse_recording
    from crnsim.launch import run_into

    how = Replay(
        rules=cast(Any, rules),
        samples=samples,
        idle_slots=idle_slots,
        detector=detector,
        trust_slots=trust_slots,
    )
    source = Path(reports) if isinstance(reports, os.PathLike) else reports
    return run_into(
        out, progress, lambda folder, advance: fuse_recording(source, how, folder, advance)
    )


def command(
    reports: Annotated[
        Path, typer.Argument(help="A CSV, Parquet or Arrow file, or a run that kept its reports.")
    ],
    out: options.Out,
    rules: Annotated[
        list[str] | None,
        typer.Option(
            "--rule", metavar="KIND", help="A rule to run; by default svm_ds. Repeatable."
        ),
    ] = None,
    samples: Annotated[
        int | None, typer.Option(metavar="N", help="Samples in an energy, and so its idle mean.")
    ] = None,
    idle_slots: Annotated[
        int, typer.Option(metavar="N", help="The first N slots were idle: calibrate on them.")
    ] = 0,
    overrides: options.Overrides = None,
    code: options.Code = None,
) -> None:
    """Run fusion rules on recorded reports.

    The columns are slot, user, and energy or power_db; snr_db, center, channel and pu_active are
    optional. --set changes a value, as in detector.signal=constant or rules.0.pf=0.05.
    """
    from crnsim.display import show_recording, show_summary

    own_code.load(code)
    values: dict[str, Any] = {
        "rules": [{"kind": kind} for kind in rules or ["svm_ds"]],
        "samples": samples,
        "idle_slots": idle_slots,
        "detector": {},
        "trust_slots": None,
    }
    # Held back, so that bad input gives one message and no more.
    with warnings.catch_warnings(record=True) as doubts:
        result = fuse(reports, out, **options.overridden(values, overrides))
    for doubt in doubts:
        options.show_warning(doubt.message)
    show_summary(result.summary())
    show_recording(result.manifest)
    print(f"Wrote {out}")
