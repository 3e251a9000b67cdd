"""A run's folder, read as whole tables or as a stream of arrays."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from crnsim.sim import log, manifest
from crnsim.sim.arrays import Array
from crnsim.sim.errors import InputError, unknown
from crnsim.sim.storage import Folder, Place

_FLAG = pd.BooleanDtype()


class Store:
    """Reading never runs code from the folder."""

    def __init__(self, path: Place) -> None:
        self.folder = Folder(path, "path")
        #: A ``Path`` if the run is on this machine.
        self.path = self.folder.local or self.folder
        manifest.read(self.folder)

    @property
    def manifest(self) -> dict[str, Any]:
        """The contents of ``run.json``, as they are now."""
        return manifest.read(self.folder)

    @property
    def status(self) -> str:
        """One of running, complete, interrupted and failed. A killed run stays at running."""
        return str(self.manifest["status"])

    @property
    def rules(self) -> list[str]:
        return list(self.manifest["rules"])

    @property
    def recording(self) -> dict[str, Any]:
        """What ``run.json`` says of the reports that were fused; empty for a simulation."""
        return dict(self.manifest.get("recording", {}))

    def table(
        self, name: str, columns: Sequence[str] | None = None, filters: Any = None
    ) -> pd.DataFrame:
        """Return a table, in an order that does not depend on how the run was partitioned.

        ``filters`` is as for ``pandas.read_parquet``, such as ``[("rule", "==", "ds")]``.
        """
        self._check(name)
        schema, keys = log.SCHEMAS[name], log.KEYS[name]
        wanted = schema.names if columns is None else list(columns)
        for column in wanted:
            if column not in schema.names:
                raise InputError(unknown("column", column, schema.names))
        needed = list(dict.fromkeys(wanted + keys))
        batches = log.read_batches(self.folder, name)
        if filters is not None:
            batches = _filtered(batches, schema, filters)
        kept = pa.schema(map(schema.field, needed))
        with log.reading(self.folder, name):
            found = pa.Table.from_batches((batch.select(needed) for batch in batches), kept)
        nullable = {pa.int32(): pd.Int32Dtype(), pa.int16(): pd.Int16Dtype()}
        frame: pd.DataFrame = found.to_pandas(
            types_mapper=nullable.get if name == "nodes" else None
        )
        if "pu_active" in frame and found["pu_active"].null_count:
            frame["pu_active"] = found["pu_active"].to_pandas(types_mapper=lambda _: _FLAG)
        if "rule" in frame:
            frame["rule"] = frame["rule"].cat.set_categories(self.rules)
        return frame.sort_values(keys, ignore_index=True)[wanted]

    def arrays(
        self, name: str, *columns: str, first_slot: int | None = None
    ) -> Iterator[list[Array]]:
        """Yield some columns a batch at a time. A label comes as its index, and null as NaN."""
        self._check(name)
        for batch in log.read_batches(self.folder, name):
            kept = np.s_[:] if first_slot is None else batch["slot"].to_numpy() >= first_slot
            plain = (getattr(batch[column], "indices", batch[column]) for column in columns)
            filled = (
                column.cast(pa.float64()) if column.null_count else column for column in plain
            )
            yield [column.to_numpy(zero_copy_only=False)[kept] for column in filled]

    def _check(self, name: str) -> None:
        tables = [table for table in self.manifest["tables"] if table in log.SCHEMAS]
        if name == "reports" and name not in tables:
            raise InputError("this run kept no reports; set log.reports = true in its scenario")
        if name not in tables:
            raise InputError(unknown("table", name, tables))


def _filtered(
    batches: Iterator[pa.RecordBatch], schema: pa.Schema, filters: Any
) -> Iterator[pa.RecordBatch]:
    from pyarrow import parquet

    try:
        wanted = parquet.filters_to_expression(filters)
        schema.empty_table().filter(wanted)
    except (pa.ArrowException, ValueError, TypeError) as error:
        raise InputError(str(error).partition("\n")[0], "filters") from None
    for batch in batches:
        yield from pa.Table.from_batches([batch]).filter(wanted).to_batches()
