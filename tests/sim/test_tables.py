import contextlib
import gzip
import io
import os
import threading

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import feather, parquet

from crnsim.sim import limits, table_header, tables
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
        "```csv\n" + CLEAN + "```\n",
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("on\n", "on\n-,,dBm,\n"),
        CLEAN.replace("on\n", "on\n[s],[-],[dBm],[-]\n"),
        CLEAN.replace("-1234.5", "(1234.5)").replace("a,,", "a,#DIV/0!,"),
        CLEAN.replace("-1234.5", "1234.5-").replace(",a,", ",a\0\0,"),
        CLEAN.replace("999", "\N{FULLWIDTH DIGIT NINE}" * 3),
        CLEAN.replace("\n", "\n,").replace("slot", "site,slot")[:-1] + "Total,3000,,,1\n",
        "slot;user;power_db;on\n999;b;-1.234,5;1,0\n1.000;a;;0\n1.001;b;-inf;\n",
    ],
)
def test_text_as_people_save_it(read, text):
    assert_clean(read(text))


@pytest.mark.parametrize(
    "suffix", ["gz", "bz2", "xz", "zip", "parquet", "delta", "arrow", "stream", "frame", "zst"]
)
def test_other_forms(tmp_path, suffix):
    frame, source = pd.read_csv(io.StringIO(CLEAN)), tmp_path / f"table.{suffix}"
    if suffix == "frame":
        source = frame.astype({"user": pd.CategoricalDtype(["z", "b", "a"])}).set_index("slot")
    elif suffix == "zst":
        source.write_bytes(pa.compress(CLEAN.encode(), "zstd", asbytes=True))
    elif suffix == "delta":
        frame.to_parquet(source, use_dictionary=False, column_encoding={"user": "DELTA_BYTE_ARRAY"})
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
        ("slot;power_db\n1;388\n2;1.295\n", "line 3, .* decimal point or a thousands mark"),
        ("slot,power_db\n1,2\n2,10²\n", "'10²' is not a number"),
        ("slot,Power (dB)\n1,about 5\n", r"line 2, column Power \(dB\): 'about 5'"),
        pytest.param("slot," + "x" * (3 << 20), "line of over 1,048,576 bytes", id="long line"),
        pytest.param('slot\n1\n"' + "2\n" * (2 << 20), "never closed", id="open quote"),
        pytest.param("slot" + ",x" * 20_000, "over 20,000 columns", id="wide"),
        (CLEAN.encode("utf-16-le"), "not UTF-8"),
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


def test_packed_files_are_refused_by_what_they_would_become(tmp_path, monkeypatch):
    monkeypatch.setattr(table_header, "MAX_BYTES", 1 << 20)
    word, codes = pa.array(["x" * 10_000]), np.zeros(200, np.int32)
    coded = pa.table({"user": pa.DictionaryArray.from_arrays(codes, word)})
    parquet.write_table(coded, tmp_path / "coded.parquet", store_schema=False)
    feather.write_feather(coded, tmp_path / "coded.arrow")
    feather.write_feather(pa.table({"unread": word.take(codes), "user": codes}), tmp_path / "lz4")
    pd.DataFrame({"user": word.take(codes)}).to_csv(tmp_path / "a.zip")
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match="over 1,048,576 bytes"):
            tables.read_table(path, KNOWN)


def test_a_cap_on_memory_is_seen(read, monkeypatch):
    monkeypatch.setattr(limits, "memory_bytes", limits.memory_bytes.__wrapped__)
    monkeypatch.setattr("resource.getrlimit", lambda kind: (10_000, -1))
    assert len(read(CLEAN)) == 3
    with pytest.raises(InputError, match="too large for memory"):
        read(CLEAN * 100)


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("power_db;x\n388;0,5\n1.295;1\n", [388, 1295]),
        ("power_db;x\n388;0.5\n1.295;1\n", [388, 1.295]),
        ("power_db;x\n-84.082;1\n1.295;1\n", [-84.082, 1.295]),
        ('power_db,x\n388,0.5\n"1,295",1\n', [388, 1295]),
        ('power_db,x\n388,"0,5"\n"1,295",1\n', [388, 1.295]),
    ],
)
def test_other_columns_settle_a_mark(read, text, values):
    assert list(read(text).numbers("power_db")) == values


def test_a_last_row_called_total_goes_only_if_it_is_one(read):
    assert len(read("user,power_db\na,1\nb,2\nTotal,3\n")) == 2
    assert len(read("user,power_db\na,1\nb,2\nTotal,7\n")) == 3


def test_a_first_row_of_gaps_is_not_one_of_units(read):
    assert len(read("user,power_db\na,-\nb,2\n")) == len(read("slot,power_db\nNA,NA\n1,2\n")) == 2


def test_an_accent_is_the_same_however_it_is_coded(read):
    assert read("user\ncaf\xe9\ncafe\u0301\n").labels("user").names.to_pylist() == ["caf\xe9"]


@pytest.mark.parametrize("form", ["csv", "parquet", "frame"])
def test_other_columns_are_kept_on_request(tmp_path, form):
    source = frame = pd.DataFrame({"User": ["a", "b"], " Mast height": ["=1+1", "007"]})
    if form != "frame":
        getattr(frame, f"to_{form}")(source := tmp_path / "table", index=False)
    cells = tables.read_table(source, KNOWN, others=True).cells.to_pydict()
    assert cells == {"user": ["a", "b"], "Mast height": ["=1+1", "007"]}


def test_a_first_column_with_no_heading_is_one_of_the_others(tmp_path):
    (path := tmp_path / "table.csv").write_text(",user,,x\n7,a,lost,1\n9,b,lost,2\n")
    cells = tables.read_table(path, KNOWN, others=True).cells.to_pydict()
    assert cells == {"": ["7", "9"], "user": ["a", "b"], "x": ["1", "2"]}
    assert list(tables.read_table(path, KNOWN).places) == ["user"]


def test_a_pipe_is_read(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=[CLEAN], daemon=True).start()
    assert_clean(tables.read_table(pipe, KNOWN))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("form", ["text", "gzip", "parquet", "arrow"])
def test_damaged_files_give_only_input_errors(read, form, seed=5, rounds=150):
    rng, survived, packed = np.random.default_rng(seed), 0, io.BytesIO()
    marks = list(b'",;.\n\r\t -+e9\0\xff#()' if form == "text" else range(256))
    frame = pd.read_csv(io.StringIO(CLEAN))
    if form in ("parquet", "arrow"):
        (frame.to_parquet if form == "parquet" else frame.to_feather)(packed)
    else:
        packed.write(CLEAN.encode() if form == "text" else gzip.compress(CLEAN.encode(), mtime=0))
    for _ in range(rounds):
        damaged, count = np.frombuffer(packed.getvalue(), np.uint8).copy(), rng.integers(1, 4)
        damaged[rng.integers(len(damaged), size=count)] = rng.choice(marks, count)
        with contextlib.suppress(InputError):
            table = read(damaged.tobytes())
            readers = table.integers, table.labels, table.numbers, table.flags
            for column, reader in zip(KNOWN, readers, strict=True):
                reader(table.require(column))
            survived += 1
    assert 0 < survived < rounds


@pytest.mark.parametrize(
    "rows, values",
    [("-1005,845\n7\n3,5", [-1005.845, 7, 3.5]), ("1.250\n2.500", [1.25, 2.5])],
)
def test_a_single_column_may_have_decimal_commas(read, rows, values):
    assert list(read(f"power_db\n{rows}\n").numbers("power_db")) == values


@pytest.mark.parametrize(
    "rows, message", [("0,54\n1,48\n2,54", "has 2 cells"), ("5,295\n2,500", "thousands mark")]
)
def test_commas_in_a_single_column_that_may_mean_otherwise_are_refused(read, rows, message):
    with pytest.raises(InputError, match=message):
        read(f"power_db\n{rows}\n").numbers("power_db")


def test_a_spreadsheets_own_words_for_true_and_false(read):
    assert list(read("slot;on\n1;WAHR\n2;FALSCH\n3;VRAI\n").flags("on")) == [1, 0, 1]


def test_the_very_name_goes_before_another_spelling_and_that_before_an_alias():
    frame = pd.DataFrame(columns=["rate (%)", "Rate", "speed", "Level (dBm)", "dBW"])
    aliases = {"speed": "rate", "level_dbm": "level", "dbw": "level"}
    table = tables.read_table(frame, ["rate", "rate (%)", "level"], aliases=aliases)
    assert table.places == {"rate (%)": 0, "rate": 1, "level": 3}
