import networkx as nx
import pytest

import crnsim as crn


def test_a_sweep_of_malicious_nodes_may_begin_with_none(tmp_path):
    nx.write_gml(nx.cycle_graph(10), path := tmp_path / "ring.gml")
    mesh = crn.topologies.File(path=path)
    scenario = crn.Scenario(topology=mesh, attacks="always_yes", fusion="ds", slots=20)
    study = crn.sweep(scenario, {"topology.malicious": [0, 0.3]}, backend="inline")
    assert [study.run(n).table("nodes")["attack"].count() for n in (0, 1)] == [0, 3]
    with pytest.raises(crn.InputError, match="share: is required"):
        crn.run(scenario)
