"""Names in a recording that were typed in two ways, such as roof and Roof."""

import warnings

import numpy as np
import pandas as pd
import pyarrow as pa

from crnsim.sim.arrays import Ints
from crnsim.sim.tables import Labels, Table


def respell(
    table: Table, slot: Ints, user: Labels, center: Labels, channel: Labels
) -> tuple[Labels, Labels, Labels]:
    """Make one name of those that look alike, unless the reports show them to be different."""
    # One user has one name in a slot, and one name for each channel in it.
    user = _merged(table, user, [slot], if_met=False)
    channel = _merged(table, channel, [slot, user.codes], if_met=False)
    # Centers that look alike are one if they share a user.
    return user, _merged(table, center, [user.codes], if_met=True), channel


def _merged(table: Table, labels: Labels, places: list[Ints], *, if_met: bool) -> Labels:
    """Merge each family whose names meet in one place, or else each whose names never do."""
    codes, names = labels
    if pa.types.is_integer(names.type):
        return labels
    family = labels.families()
    rows = np.flatnonzero((np.bincount(family) > 1)[family][codes])
    if not len(rows):
        return labels
    seen = pd.DataFrame(dict(enumerate(column[rows] for column in [codes, *places])))
    seen = seen.drop_duplicates()
    seen[0] = family[seen[0]]
    met = np.isin(family, seen[0][seen.duplicated()])
    by_use = np.argsort(-np.bincount(codes), kind="stable")
    usual = by_use[np.unique(family[by_use], return_index=True)[1]][family]
    own = np.arange(len(names))
    meant = np.where(met == if_met, usual, own)
    for slip in np.flatnonzero(meant != own)[:1]:
        one, other = names.take([slip, meant[slip]]).to_pylist()
        more = f", and {count:,} more likewise" if (count := (meant != own).sum() - 1) else ""
        warnings.warn(f"{table.name}: {one!r} is read as {other!r}{more}", stacklevel=2)
    kept, renumbered = np.unique(meant, return_inverse=True)
    return Labels(renumbered[codes], names.take(kept))
