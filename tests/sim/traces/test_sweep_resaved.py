"""Sweep files as spreadsheets and editors leave them, and broken ones."""

import random

import pandas as pd
import pytest

import crnsim as crn
from crnsim.traces import read_sweep

ROW = "2024-03-25, 12:00:00, 100, 120, 10.00, 1, -5.25, -6.25\n"


def commas(made):
    return [[cell.replace(".", ",") for cell in row] for row in made]


def joined(made, separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in made)


def with_cell(made, place, change):
    return [[*row[:place], change(row[place]), *row[place + 1 :]] for row in made]


def thousands(made, mark):
    for place in (2, 3):
        made = with_cell(made, place, lambda cell: f"{int(cell):,}".replace(",", mark))
    return made


def quoted(made):
    return [[f'"{cell}"' for cell in row] for row in made]


HEADER = "date,time,hz_low,hz_high,step,samples,1,2,3,4,5\n"
FORMS = {
    "semicolons and decimal commas": lambda made: joined(commas(made), ";"),
    "tabs and decimal commas": lambda made: joined(commas(made), "\t"),
    "quoted decimal commas": lambda made: joined(quoted(commas(made))),
    "German thousands": lambda made: joined(thousands(commas(made), "."), ";"),
    "English thousands": lambda made: joined(quoted(thousands(made, ","))),
    "Windows": lambda made: "\ufeff" + joined(made, end="\r\n"),
    "old Mac": lambda made: joined(made, end="\r"),
    "no last line end": lambda made: joined(made, ", ")[:-1],
    "trailing separators": lambda made: joined(made, end=",,\n") + ",,,,,,,,,\n",
    "empty rows": lambda made: joined(made, end="\n\n \n"),
    "titles": lambda made: f"sep=,\nRoof, 2024-03-25, 12:00\n\n{HEADER}{joined(made)}",
    "a title in another code page": lambda made: b"Gr\xf6\xdfe\n" + joined(made).encode(),
    "joined exports": lambda made: f"{HEADER}{joined(made[:3])}\ufeff{HEADER}{joined(made[3:])}",
    "messages": lambda made: f"{joined(made[:3])}[R82XX] PLL not locked!\n{joined(made[3:])}",
    "a row of totals": lambda made: joined(made) + "Total,,300,400,10,20,-5,-6,-7,-8,-8\n",
    "a row commented out": lambda made: f"#{ROW}{joined(made)}#{ROW}",
    "a first line cut off": lambda made: f"5.25, 6.25, 7.25, 8.25\n{joined(made)}",
    "twelve hours": lambda made: joined(with_cell(made, 1, lambda time: f"{time} PM")),
    "typeset minus": lambda made: joined(made).replace(",-", ",\N{MINUS SIGN}"),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_resaved_file_reads_the_same(form, rows, save, levels):
    made = rows(levels, hops=3)
    pd.testing.assert_frame_equal(read_sweep(save(made)), read_sweep(save(FORMS[form](made))))


@pytest.mark.parametrize(
    "date",
    [
        *("25/03/2024", "3/25/2024", "3/25/24", "25.03.2024", "25.3.24", "2024/03/25"),
        *("25 Mar 2024", "25-Mar-24", '"March 25, 2024"', "45376", "20240325"),
    ],
)
def test_dates_as_spreadsheets_spell_them(date, save):
    frame = read_sweep(save(ROW.replace("2024-03-25", date)))
    assert frame.index[0] == pd.Timestamp("2024-03-25 12:00")


def test_an_ambiguous_date_needs_another_date_or_the_option(save):
    text = ROW.replace("2024-03-25", "01/02/2024")
    with pytest.raises(crn.InputError, match=r"line 1: the date '01/02/2024' may .* day_first"):
        read_sweep(save(text))
    assert read_sweep(save(text), day_first=True).index[0].month == 2
    assert read_sweep(save(text), day_first=False).index[0].month == 1
    assert read_sweep(save(text + text.replace("01/02", "01/13"))).index[0].month == 1
    assert read_sweep(save(text.replace("/", "."))).index[0].month == 2


@pytest.mark.parametrize(
    "text, message",
    [
        ("", "is empty"),
        ("frequency,level\n1,2\n", "has no rows of date, time"),
        (ROW.encode("utf-16"), "UTF-8"),
        (ROW + ROW.replace("-6.25", "loud"), "line 2, column dB: 'loud' is not a number"),
        (ROW + ROW.replace(", -6.25", "") + ROW, "line 2: has 1 values, but .* makes 2 bins"),
        (ROW + ROW.replace("\n", ", -1" * 9 + "\n"), "line 2: has 11 values"),
        (ROW + ROW[:30] + "\n" + ROW, "line 2: is too short"),
        (ROW.replace(".", ","), "line 1: has 5 values.* decimal commas"),
        (ROW.replace("120", "100"), "hz_high: '100' is not above hz_low"),
        (ROW.replace("10.00", "0"), "step: '0' is too small"),
        (ROW.replace("12:00:00", "00:00.3"), "line 1: '00:00.3' is not a time"),
        (ROW + ROW.replace("03-25", "13-45"), "line 2: '2024-13-45' is not a date"),
    ],
)
def test_a_broken_file_is_refused_by_line_and_cause(text, message, save):
    with pytest.raises(crn.InputError, match=message):
        read_sweep(save(text))


@pytest.mark.parametrize("path", ["absent.csv", ".", "a\0b", 3, None])
def test_what_is_no_file_is_refused(path):
    with pytest.raises(crn.InputError):
        read_sweep(path)


@pytest.mark.parametrize("trials", [150, pytest.param(3000, marks=pytest.mark.slow)])
def test_fuzzed_files_give_a_table_or_a_clean_error(trials, rows, save, levels):
    chance, made, refused = random.Random(trials), rows(levels[:2], hops=3), 0
    seeds = [form(made) for form in FORMS.values()]
    seeds = [seed.encode() if isinstance(seed, str) else seed for seed in seeds]
    pieces = [bytes([byte]) for byte in b',;\t\n\r"#:.-0 e\0\x1f\xff']
    pieces += [b"", b"nan", b"1e400", b"9" * 30, b"-1.#J", "\u0663".encode(), ROW.encode()]
    for _ in range(trials):
        data = bytearray(chance.choice(seeds))
        for _ in range(chance.randint(1, 4)):
            place = chance.randrange(len(data) + 1)
            data[place : place + chance.choice((0, 1, 1, 5, 60, 999))] = chance.choice(pieces)
        try:
            frame = read_sweep(save(bytes(data)))
        except crn.InputError as error:
            assert "sweeps.csv" in str(error)
            assert "\n" not in str(error)
            refused += 1
        else:
            assert frame.columns.is_monotonic_increasing
            assert frame.columns.is_unique
    assert 0 < refused < trials
