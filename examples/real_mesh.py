"""Attack a mesh from a file: python examples/real_mesh.py [FOLDER] [--file FILE]

FILE is GraphML, GML, node-link JSON, NetJSON or a table of sites. With none, a small community
mesh is made up, in degrees and with some positions missing, as real ones come.
"""

import argparse
from pathlib import Path

import networkx as nx

import crnsim as crn


def made_up(path):
    mesh = nx.random_geometric_graph(60, 0.22, seed=3)
    for node, data in mesh.nodes(data=True):
        east, north = data.pop("pos")
        if node % 10:
            data.update(latitude=51.3 + north / 50, longitude=12.3 + east / 30)
    nx.write_graphml(mesh, path)
    return path


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path("runs/real_mesh"))
    parser.add_argument("--file")
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    path = given.file or made_up(given.folder / "made_up.graphml")
    print(crn.topologies.read(path))
    mesh = crn.topologies.File(path=path, malicious={"share": 0.25, "by": "degree"})
    for rule in ("svm_ds", "ds"):
        scenario = crn.Scenario(
            topology=mesh, attacks=["always_yes"], fusion=[rule], traffic={"flows": 5}, slots=2000
        )
        run = crn.run(scenario)
        error = run.summary()["error"][0]
        delivered = (run.table("packets")["fate"] == "delivered").mean()
        print(f"{rule}: {error:.0%} of decisions wrong, {delivered:.0%} of packets delivered")
    crn.topologies.draw(scenario).figure.savefig(given.folder / "map.png")
    crn.topologies.write(scenario, given.folder / "with_roles.graphml")
    print("Wrote map.png and with_roles.graphml in", given.folder)
