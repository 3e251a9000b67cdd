"""A topology as columns, with one row for each node."""

import numbers
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np

from crnsim.sim.arrays import Bools, Floats, Ints
from crnsim.sim.errors import InputError

#: Of generated primaries. With default propagation it covers about 375 m.
DEFAULT_POWER_DBM = -10.0
NONE = -1


class Role(IntEnum):
    PRIMARY = 0
    SECONDARY = 1
    MALICIOUS = 2
    FUSION = 3


USERS = (Role.SECONDARY, Role.MALICIOUS)
ROLE_NAMES = [role.name.lower() for role in Role]


@dataclass
class Network:
    """Nodes are numbered from 0. A value that does not apply is NaN, or ``NONE`` in integers."""

    role: Ints
    x: Floats
    y: Floats
    center: Ints  # that a user reports to, or a center's parent
    channel: Ints  # of a primary
    power_dbm: Floats  # of a primary
    snr_db: Floats  # of a user, in place of path loss
    edges: Ints  # [edge, 2]
    edge_loss: Floats | None = None  # the chance that a frame is lost on each edge
    laid_out: Bools | None = None  # whether a position was made up, for a file that had none
    names: list[str] | None = None  # None: the numbers are the names
    attacks: dict[int, str] | None = None  # the attack that a malicious node asks for

    @classmethod
    def blank(cls, role: Ints) -> "Network":
        """Return nodes that have roles and nothing else."""
        count = len(role)
        return cls(
            role=role.astype(np.int8),
            x=np.full(count, np.nan),
            y=np.full(count, np.nan),
            center=np.full(count, NONE, np.int32),
            channel=np.full(count, NONE, np.int16),
            power_dbm=np.where(role == Role.PRIMARY, DEFAULT_POWER_DBM, np.nan),
            snr_db=np.full(count, np.nan),
            edges=np.empty((0, 2), np.int32),
        )

    def __len__(self) -> int:
        return len(self.role)

    def having(self, *roles: Role) -> Ints:
        """Return the nodes that have any of the roles."""
        return np.flatnonzero(np.isin(self.role, roles))

    def users(self) -> Ints:
        return self.having(*USERS)

    def joined(self, these: tuple[Role, ...], those: tuple[Role, ...]) -> tuple[Ints, Ints]:
        """Return both ends of the edges from nodes with ``these`` roles to nodes with ``those``."""
        is_this, is_that = np.isin(self.role, these), np.isin(self.role, those)
        a, b = self.edges.T
        forward, back = is_this[a] & is_that[b], is_this[b] & is_that[a]
        return np.concatenate((a[forward], b[back])), np.concatenate((b[forward], a[back]))

    def positions(self, nodes: Ints) -> Floats:
        return np.column_stack((self.x[nodes], self.y[nodes]))

    def name(self, node: int) -> str:
        return self.names[node] if self.names else str(node)

    def number(self, node: object) -> int:
        """Return the node that has this id in the graph or, failing that, this number."""
        name = str(tuple(node) if isinstance(node, list) else node)
        if self.names and name in self.names:
            return self.names.index(name)
        whole = isinstance(node, numbers.Integral) and not isinstance(node, bool)
        if whole and 0 <= int(name) < len(self):
            return int(name)
        ids = "an id in the graph, or " if self.names else ""
        raise InputError(f"there is no node {node!r}; give {ids}a number from 0 to {len(self) - 1}")

    def roots(self) -> Ints:
        """Return the center at the top of each node's hierarchy. A node with none is its own."""
        root = np.where(self.center == NONE, np.arange(len(self)), self.center)
        for _ in range(len(self).bit_length()):
            if np.array_equal(above := root[root], root):
                break
            root = above
        return root

    def with_centers(self, places: Floats) -> "Network":
        """Return a generated network with more centers, numbered last, at places [center, 2]."""
        more = Network.blank(np.full(len(places), Role.FUSION))
        more.x, more.y = places.T
        return Network.stacked([self, more])

    @classmethod
    def stacked(cls, parts: list["Network"]) -> "Network":
        """Return generated networks end to end. They must already refer to the final numbers."""
        names = [name for name, column in vars(parts[0]).items() if isinstance(column, np.ndarray)]
        columns: dict[str, Any] = {
            name: np.concatenate([getattr(part, name) for part in parts]) for name in names
        }
        return cls(**columns)

    def report_to_nearest(self, users: Ints, centers: Ints | None = None) -> None:
        """Make each of the users report to the nearest of some centers, or of all."""
        centers = self.having(Role.FUSION) if centers is None else centers
        if len(centers) > 1:
            from scipy.spatial import KDTree

            _, nearest = KDTree(self.positions(centers)).query(self.positions(users))
            self.center[users] = centers[nearest]
        elif len(centers):
            self.center[users] = centers[0]
