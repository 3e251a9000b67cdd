import contextlib
import gzip
import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from crnsim.sim import table_header, tables
from crnsim.sim.errors import InputError

KNOWN = "slot", "user", "power_db", "on"
CLEAN = "slot,user,power_db,on\n999,b,-1234.5,1\n1000,a,,0\n1001,b,-inf,\n"


@pytest.fixture
def read(tmp_path):
    def call(content):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return tables.read_table(path, KNOWN)

    return call


def assert_clean(table):
    assert list(table.integers("slot")) == [999, 1000, 1001]
    codes, names = table.labels("user")
    assert (list(codes), names.to_pylist()) == ([1, 0, 1], ["a", "b"])
    np.testing.assert_array_equal(table.numbers("power_db"), [-1234.5, np.nan, -np.inf])
    np.testing.assert_array_equal(table.flags("on"), [1, 0, np.nan])


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("slot,user,power_db", "SLOT, User,Power (dB)"),
        CLEAN.replace("\n", "\n\n,,,\n  \n# a note\n"),
        CLEAN.replace("\n", ",\n").replace("on,", "on"),
        CLEAN.replace("\n1000", "\nslot,user,power_db,on\n1000"),
        CLEAN.replace("-1234.5,1", '"\N{MINUS SIGN}1,234.5",TRUE').replace("a,,0", "a,N/A,no"),
        "Power by slot, user and day\n\n" + CLEAN,
        "slot;user;power_db;on\n999;b;-1.234,5;1,0\n1.000;a;;0\n1.001;b;-inf;\n",
    ],
)
def test_text_as_people_save_it(read, text):
    assert_clean(read(text))


@pytest.mark.parametrize(
    "suffix", ["gz", "bz2", "xz", "zip", "parquet", "arrow", "stream", "frame"]
)
def test_other_forms(tmp_path, suffix):
    frame, source = pd.read_csv(io.StringIO(CLEAN)), tmp_path / f"table.{suffix}"
    if suffix == "frame":
        source = frame.astype({"user": pd.CategoricalDtype(["z", "b", "a"])}).set_index("slot")
    elif suffix == "stream":
        cells = pa.table(frame)
        with pa.ipc.new_stream(source, cells.schema) as stream:
            stream.write(cells)
    else:
        {"parquet": frame.to_parquet, "arrow": frame.to_feather}.get(suffix, frame.to_csv)(source)
    assert_clean(tables.read_table(source, KNOWN))


def test_ids_sort_as_numbers_only_if_all_are(read):
    assert read("user\n10\n9.0\n9\n").labels("user").names.to_pylist() == [9, 10]
    assert read("user\n7\n007\nNA\n").labels("user").names.to_pylist() == ["007", "7", "NA"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            "title\nslot,power_db\n\n  \n1,2\n,\n2,x\n",
            "line 7, column power_db: 'x' is not a number",
        ),
        ("slot,power_db\n1.5,2\n", "line 2, column slot: '1.5' is not a whole number"),
        ("slot,power_db\n1,2\n2,3,5\n", "line 3: '2,3,5' has 3 cells, and the header has 2"),
        ('slot,power_db\n1,"1,234"\n', "line 2, .* decimal comma or a thousands mark"),
        ("slot;power_db\n1;1,5\n2;2,5\n3;1.5\n", "line 4, .* another decimal mark"),
        ("slot,Slot\n1,1\n", "two columns called 'slot'"),
        ("1,2\n3,4\n", "has no column 'slot'; its columns are: 1, 2"),
        ("slot,power_db", "has no rows"),
        ("", "is empty"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (gzip.compress(CLEAN.encode())[:-9], "cannot read"),
        (b"PAR1 and no more", "cannot read"),
    ],
)
def test_refusals_name_the_place(read, content, message):
    with pytest.raises(InputError, match=message):
        table = read(content)
        table.integers(table.require("slot"))
        table.numbers("power_db")


def test_a_frame_names_the_row():
    table = tables.read_table(pd.DataFrame({"power_db": [1.5, None, "loud"]}), KNOWN)
    with pytest.raises(InputError, match=r"row 2 \(counting from 0\), column power_db: 'loud'"):
        table.numbers("power_db")


def test_a_misspelt_column_is_pointed_out(read):
    with pytest.warns(UserWarning, match="'power' is not read; did you mean 'power_db'"):
        read("slot,power\n1,2\n")


def test_limits(read, monkeypatch):
    monkeypatch.setattr(table_header, "MAX_ROWS", 2)
    with pytest.raises(InputError, match="over 2 rows"):
        read(CLEAN)
    monkeypatch.setattr(table_header, "MAX_BYTES", 1000)
    with pytest.raises(InputError, match="over 1,000 bytes"):
        read(gzip.compress(CLEAN.encode() * 100))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_damaged_text_gives_only_input_errors(read):
    rng, marks, survived = np.random.default_rng(5), list(b'",;.\n\r\t -+e9\0\xff#'), 0
    for _ in range(400):
        damaged = np.frombuffer(CLEAN.encode(), np.uint8).copy()
        damaged[rng.integers(len(damaged), size=2)] = rng.choice(marks, 2)
        with contextlib.suppress(InputError):
            table = read(damaged.tobytes())
            readers = table.integers, table.labels, table.numbers, table.flags
            for column, reader in zip(KNOWN, readers, strict=True):
                reader(table.require(column))
            survived += 1
    assert 0 < survived < 400
