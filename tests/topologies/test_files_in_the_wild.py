import json

import matplotlib.pyplot as plt
import networkx as nx
import pandas as pd
import pytest

import crnsim as crn
from crnsim.topologies import assign_roles, draw, read, write


@pytest.fixture
def load(tmp_path):
    def load(content, **options):
        is_text = isinstance(content, str)
        (path := tmp_path / "t").write_text(content if is_text else json.dumps(content), "utf-8")
        return read(path, **options)

    return load


def point(name, *coordinates, kind="Point"):
    geometry = {"type": kind, "coordinates": coordinates}
    return {"type": "Feature", "properties": {"name": name}, "geometry": geometry}


PLACE = {"latitude": 40.7525, "longitude": -0.5}


@pytest.mark.parametrize(
    "content",
    [
        "name,Latitude (decimal degrees),Longitude (decimal degrees)\na,40.7525,-0.5",
        "name,Latitude (N),Longitude W\na,40.7525,0.5",
        "name,tx_lat,tx_lon,long_range,lat_ms\na,40.7525,-0.5,1,20",
        "name,CurrentLatitude,CurrentLongitude\na,40.7525,-0.5",
        "name,lat,lon,rx_lat,rx_lon,lat_min,lat_max\na,40.7525,-0.5,1,2,40,41",
        "WKT,name\nPOINT (-0.5 40.7525),a",
        'name,"Lat, Long"\na,"40.7525, -0.5"',
        "name,lat_deg,lat_min,lat_sec,lat_dir,long_deg,long_min,long_dir\na,40,45,9,N,0,30,W",
        "name,LatD,LatM,LatS,NS,LonD,LonM,LonS,EW\na,40,45,9,N,0,30,0,W",
        "name,lat_degrees,lat_minutes,lon_degrees,lon_minutes\na,40,45.15,-0,30",
        "name,latitude,longitude,lat_deg,lat_min,lon_deg,lon_min\na,40.7525,-0.5,40,45,0,30",
        {"nodes": [{"nodeinfo": {"node_id": "a", "location": PLACE}}]},
        {"nodes": [{"id": "a", "coords": PLACE}]},
        {"graph": {"crs": "epsg:4326"}, "nodes": [{"id": "a", "x": -0.5, "y": 40.7525}]},
        {"type": "FeatureCollection", "features": [point("a", -0.5, 40.7525)]},
    ],
)
def test_degrees_are_found_however_they_are_given(load, content):
    node = load(content).nodes["a"]
    assert {key: node[key] for key in PLACE} == pytest.approx(PLACE)


@pytest.mark.parametrize(
    "text", ["x_km,y_km\n1.5,2", "X_COORD,Y_COORD\n1500,2000", "geom,z\nPOINT(1500 2000),3"]
)
def test_metres_are_found_however_they_are_given(load, text):
    assert load(text).nodes[0]["pos"] == (1500, 2000)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('name,coordinates\na,"51.31, 12.37"', "pairs in 'coordinates'.*set xy"),
        ({"nodes": [{"id": 0, "location": [51.3, 12.3]}]}, "pairs in 'location'.*set xy"),
        ("name,tx_lat,tx_lon,rx_lat,rx_lon\na,1,2,3,4", "'tx_lat', 'tx_lon', 'rx_lat'.*unclear"),
        ("name,lat_rad,lon_rad\na,0.9,0.2", "'lat_rad', 'lon_rad' is unclear"),
        ("name,x_ft,y_ft\na,900,200", "'x_ft', 'y_ft' is unclear"),
        ("name,gps\na,51°18'N 12°22'E", "'gps' is unclear"),
        ({"nodes": [{"id": 0, "info": {"at": PLACE}}]}, "'info' is unclear"),
        ("name,lat,lon W\na,1,2\nb,1,-2", "line 3: has both a minus and south or west"),
        ("stop,kind,stop_lat,stop_lon\n1,station,51.3,12.3\n2,roof,51,12", "has no header"),
        ("source,target,lat,lon\na,b,51.1,12.1", "both a link's ends.*and a position"),
        ("source,target,source_tq\na,b,255", "line 2: source_tq is 255; scale it"),
        ("name,x,y,linked_to\na,1,2,b\na,3,4,\nb,5,6,", "line 3: there is already a node 'a'"),
        ({"features": [point("a", kind="LineString")]}, r"features\[0\]: is not a point"),
        ({"nodes": [{"name": n} for n in "201"], "links": [[0, 1]]}, "names or places"),
    ],
)
def test_what_is_ambiguous_is_refused(load, content, message):
    with pytest.raises(crn.InputError, match=message):
        load(content)


def test_what_is_no_position_stays_an_attribute(load, tmp_path):
    text = 'name,location,long_name,lat_ms,file_x,file_y\na,"12 High St, Flat 3",Alpha,20,1,2'
    assert len(load(text).nodes["a"]) == 5
    graph = nx.Graph()
    graph.add_node("a", speed_x=1.5, speed_y=2, location=[1.5, 2])
    write(graph, tmp_path / "t.json")
    assert set(read(tmp_path / "t.json").nodes["a"]) == {f"file_{key}" for key in graph.nodes["a"]}


@pytest.mark.parametrize(
    "header",
    [
        "source,target,role",
        "from_node,to_node,id",
        "SourceID,TargetID,id",
        "u,v,name",
        "node1,node2,n",
    ],
)
def test_a_table_of_links_is_not_taken_for_sites(load, header):
    assert list(load(f"{header}\na,b,p\nb,c,q").edges) == [("a", "b"), ("b", "c")]


def test_a_measured_link_outranks_an_unmeasured_one(load):
    rated = [(0, 1, 0, 0), (0, 1, 0.5, 0.8), (1, 0, 0, None), (1, 2, 0.1, 0), (2, 3, 1.004, 1)]
    keys = "source", "target", "source_tq", "target_tq"
    graph = load({"links": [dict(zip(keys, link, strict=True)) for link in rated]})
    assert [loss for *_, loss in graph.edges(data="loss")] == pytest.approx([0.6, 0.99, 0])
    for costs, loss in (([2, None], 0.5), ([2, 1], 0)):
        links = [{"source": 0, "target": 1, "cost": cost} for cost in costs]
        assert load({"metric": "ETX", "links": links}).edges[0, 1]["loss"] == loss


@pytest.mark.parametrize("index", [[2, 0, 1], ["c", "a", "b"]])
def test_an_index_with_no_name_names_the_sites(tmp_path, index):
    frame = pd.DataFrame({"x": [10, 20, 30], "y": 0, "label": ["P", "Q", "R"]}, index)
    frame.to_csv(tmp_path / "t.csv")
    frame.to_parquet(tmp_path / "t.parquet")
    links = pd.DataFrame({"source": index[:1], "target": index[1:2]})
    for sites in (frame, pd.read_csv(tmp_path / "t.csv"), *tmp_path.iterdir()):
        graph = read(sites, links=links)
        assert list(graph.edges) == [tuple(index[:2])]
        assert graph.nodes[index[0]] == {"label": "P", "pos": (10, 0)}


@pytest.mark.parametrize(
    ("text", "nodes"),
    [
        (",name,x,y\n0,a,1,2\n1,b,3,4", ["a", "b"]),
        ("name,x,y,channel\na,1,2,36\nb,3,4,auto", ["a", "b"]),
        ("name,x,y\nMast,1,2\nMast,3,4", [0, 1]),
        ("name,x,y\nMast,1,2\n,3,4", [0, 1]),
        ("site_id,cell_id,x,y\n1,11,1,2\n1,12,1,2", [11, 12]),
    ],
)
def test_sites_need_their_own_names_only_for_links(load, text, nodes):
    assert list(load(text)) == nodes


def test_links_by_place_beside_a_name_that_is_a_number(load):
    graph = load({"nodes": [{"name": name} for name in ("a", "b", "101")], "links": [[0, 2]]})
    assert list(graph.edges) == [("a", 101)]


def test_adjacency_data(load, town):
    assert nx.utils.graphs_equal(load(nx.adjacency_data(town)), town)


def test_a_group_is_no_radio(load):
    group = '<node id="box"><graph><node id="a"/><node id="b"/></graph></node>'
    graph = load(f'<graphml><graph>{group}<edge source="a" target="b"/></graph></graphml>')
    assert list(graph) == ["a", "b"]


def test_a_drawing_says_which_positions_are_made_up():
    ax = draw(assign_roles(nx.path_graph(3)))
    assert any("3 of 5 nodes" in text.get_text() for text in ax.texts)
    plt.close(ax.figure)
