"""A topology that comes from a file."""

import functools
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pydantic import Field, PrivateAttr, field_validator, model_validator

from crnsim.sim.errors import InputError
from crnsim.sim.files import FromFile, reading, sha256_of
from crnsim.topologies.network import Network
from crnsim.topologies.records import MAX_BYTES
from crnsim.topologies.rules import Rules, Xy
from crnsim.topologies.topology import Topology

if TYPE_CHECKING:
    import networkx as nx

# A file may change again without its time of change doing so, on a coarse clock.
_SETTLED_S = 3


class File(Rules, FromFile, Topology):
    """A graph or a table of sites in a file, with roles by rule."""

    links: str | None = Field(
        default=None, description="A table of more links; it counts from the folder of path"
    )
    xy: Xy | None = Field(
        default=None, description="What a plain x and y are, where they might be degrees"
    )
    _graph: Any = PrivateAttr()
    _links_sha256: str | None = PrivateAttr()

    @field_validator("links", mode="before")
    @classmethod
    def _links_as_text(cls, value: Any) -> Any:
        return str(value.absolute()) if isinstance(value, Path) else value

    @model_validator(mode="after")
    def _load(self) -> Self:
        path = Path(self.path)
        links = None if self.links is None else path.parent / Path(self.links).expanduser()
        self._sha256, self._links_sha256 = _sha256(path), _sha256(links) if links else None
        self._graph = _read(path, links, self.xy, self._sha256, self._links_sha256)
        return self

    def describe(self) -> dict[str, Any]:
        links = self.links and {"links": Path(self.links).name, "links_sha256": self._links_sha256}
        return super().describe() | (links or {})

    @property
    def marks_nobody(self) -> bool:
        return self.malicious is not None and 0 in (self.malicious.share, self.malicious.count)

    def size(self, channels: int) -> tuple[int, float]:
        added = (count for count in (self.primaries, self.centers) if isinstance(count, int))
        return len(self._graph) + sum(added), self._graph.number_of_edges()

    def generate(self, seed: int, channels: int) -> Network:
        from crnsim.topologies.graphs import from_graph

        graph = self.graph(seed, channels)
        with self._blamed():
            return from_graph(graph, channels)

    def graph(self, seed: int = 0, channels: int = 1) -> "nx.Graph[Any]":
        """Return the file's graph with its roles. It runs with the same results."""
        from crnsim.topologies.roles import apply

        with self._blamed():
            return apply(self._graph, self, seed, channels)

    @contextmanager
    def _blamed(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            problem = f"{error.problem} (in {Path(self.path).name})"
            raise InputError(problem, f"topology.{error.key}".rstrip(".")) from None


def _sha256(path: Path) -> str:
    with reading(path, ValueError):
        stat = path.stat()
    if not path.is_file() or stat.st_size > MAX_BYTES:
        return ""  # Reading refuses it.
    fresh = time.time() - stat.st_ctime < _SETTLED_S
    return _signed(
        path,
        stat.st_ino,
        stat.st_size,
        stat.st_mtime_ns,
        stat.st_ctime_ns,
        fresh and time.time_ns(),
    )


@functools.lru_cache(64)
def _signed(path: Path, *_version: int) -> str:
    return sha256_of(path)


@functools.lru_cache(8)
def _read(path: Path, links: Path | None, xy: Xy | None, *_hashes: str | None) -> "nx.Graph[Any]":
    """The points of a sweep share one graph, which nothing changes."""
    from crnsim.topologies.reading import read

    return read(path, links=links, xy=xy)
