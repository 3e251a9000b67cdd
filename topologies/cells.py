"""Separate cells, the setting of most papers on cooperative sensing."""

import math
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from crnsim.sim.arrays import Floats, Ints
from crnsim.sim.draws import fixed_uniform
from crnsim.sim.params import Decibels, Metres
from crnsim.topologies.network import NONE, Network, Role
from crnsim.topologies.topology import Count, Tiers, Topology, drawn_snr_db, require_span, tiers


class Cells(Topology):
    """Cells that do not hear each other. Each has a center, and a primary on every channel."""

    cells: Count = Field(default=1, description="Number of cells")
    users: Count = Field(default=10, description="Secondary users in each")
    snr_db: Decibels | list[Decibels] = Field(
        default=[-15.0, -7.0],
        description="Every user's mean SNR, or a range to draw it from, uniform in dB",
    )
    radius_m: Metres = Field(default=200, description="Users lie within this of their center")
    range_m: Metres | None = Field(
        default=None, description="Users of a cell within this of each other are linked"
    )
    heads: Annotated[int, Field(ge=0)] | Tiers = Field(
        default=0,
        description="Centers between each cell's users and its center, one for each sector, "
        "or a list of tiers from the lowest up",
    )

    @model_validator(mode="after")
    def _is_a_range(self) -> Self:
        require_span(self.snr_db)
        return self

    def size(self, channels: int) -> tuple[int, float]:
        others = channels + self.users + sum(tiers(self.heads))
        links = self.users**2 / 2 * min(1, ((self.range_m or 0) / self.radius_m) ** 2)
        return self.cells * (1 + others), self.cells * (others + links)

    def generate(self, seed: int, channels: int) -> Network:
        # Numbered cell by cell, so that adding cells leaves the draws of the first ones alone.
        one = np.repeat([Role.FUSION, Role.PRIMARY, Role.SECONDARY], [1, channels, self.users])
        network = Network.blank(np.tile(one, self.cells))
        nodes, users = np.arange(len(network)), network.users()
        cell, place = np.divmod(nodes, len(one))
        center = cell * len(one)

        radius = self.radius_m * np.sqrt(fixed_uniform(seed, "radius", nodes)) * (place > 0)
        angle = 2 * np.pi * fixed_uniform(seed, "angle", nodes)
        row, column = np.divmod(cell, math.ceil(math.sqrt(self.cells)))
        network.x = 3 * self.radius_m * column + radius * np.cos(angle)
        network.y = 3 * self.radius_m * row + radius * np.sin(angle)

        network.snr_db[users] = drawn_snr_db(self.snr_db, seed, users)
        network.center[users] = center[users]
        network.channel[network.having(Role.PRIMARY)] = np.tile(np.arange(channels), self.cells)
        if self.heads:
            network = self._with_heads(network, angle[users].reshape(self.cells, -1))
        # A primary is joined to its cell's center, and every other node to the one it reports to.
        upper = network.center.copy()
        upper[network.having(Role.PRIMARY)] = center[network.having(Role.PRIMARY)]
        edges = np.sort(np.column_stack((upper, np.arange(len(network))))[upper != NONE])
        network.edges = np.vstack((edges, self._links(network, users)), dtype=np.int32)
        return network

    def _with_heads(self, network: Network, angle: Floats) -> Network:
        """Heads are numbered last, so that users draw what they would draw without them."""
        centers = network.having(Role.FUSION)
        below = np.take_along_axis(network.users().reshape(angle.shape), angle.argsort(axis=1), 1)
        for count in tiers(self.heads):
            turn = 2 * np.pi * (np.arange(count) + 0.5) / count
            offsets = self.radius_m / 2 * np.column_stack((np.cos(turn), np.sin(turn)))
            places = network.positions(centers)[:, None] + offsets
            heads = len(network) + np.arange(self.cells * count).reshape(-1, count)
            network = network.with_centers(places.reshape(-1, 2))
            network.center[below] = heads[:, np.arange(below.shape[1]) * count // below.shape[1]]
            below = heads
        network.center[below] = centers[:, None]
        return network

    def _links(self, network: Network, users: Ints) -> Ints:
        if self.range_m is None:
            return np.empty((0, 2), int)
        from scipy.spatial import KDTree

        # A third axis, along which the cells lie out of each other's range.
        apart = np.arange(len(users)) // self.users * 2.0 * self.range_m
        tree = KDTree(np.column_stack((network.positions(users), apart)))
        return np.asarray(users[tree.query_pairs(self.range_m, output_type="ndarray")])
