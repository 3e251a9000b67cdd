"""Sweep files as the three tools write them."""

import gzip

import numpy as np
import pandas as pd
import pytest
import xopen
from numpy.testing import assert_allclose, assert_array_equal

import crnsim as crn
from crnsim.sim.traces import lines, sweep_limits
from crnsim.traces import read_sweep

STAMP = "2024-03-25, 12:00:00"


def test_cells_with_no_reading_are_missing_and_count_for_nothing(save):
    frame = read_sweep(save(f"{STAMP}, 100, 150, 10.00, 1, -40, -inf, -1.#J, nan, -80\n"))
    assert_array_equal(frame, [[-40, np.nan, np.nan, np.nan, -80]])
    assert crn.traces.occupancy(frame, -60).mean(axis=None) == 0.5


@pytest.mark.parametrize("word", ["-nan", "inf", "-1.#IND", "1.#QO", "-nan(ind)", "#NAME?", ""])
def test_other_spellings_of_no_reading(word, save):
    frame = read_sweep(save(f"{STAMP}, 100, 130, 10.00, 1, {word}, -40, {word}\n"))
    assert_array_equal(frame, [[np.nan, -40, np.nan]])


def test_rtl_power_repeats_its_last_value(save):
    frame = read_sweep(save(f"{STAMP}, 24000000, 25000000, 1000000.00, 1, -24.5, -24.5\n"))
    assert frame.to_dict() == {24e6: {pd.Timestamp("2024-03-25 12:00"): -24.5}}


def test_hackrf_hops_come_out_of_order_and_a_tick_of_the_clock_starts_no_sweep(save):
    text = "".join(
        f"2024-03-25, 12:00:0{row // 2}.250000, {low}000000, {low + 5}000000, 1000000.00, 20, "
        + ", ".join(f"{(low + k) / -10:.2f}" for k in range(5))
        + "\n"
        for row, low in enumerate((995, 1005, 1000, 1010))
    )
    frame = read_sweep(save(text))
    assert_array_equal(frame.columns, np.arange(995, 1015) * 1e6)
    assert_allclose(frame, [frame.columns / -1e7])
    assert frame.index.tolist() == [pd.Timestamp("2024-03-25 12:00:00.25")]


@pytest.mark.parametrize("repeat", [True, False])
def test_equal_last_values_are_a_repeat_only_beyond_the_hop(repeat, rows, save, levels):
    levels[:, 3::4] = levels[:, 2::4]
    frame = read_sweep(save(rows(levels, hops=3, repeat=repeat)))
    assert_array_equal(frame, levels)
    assert_array_equal(frame.columns, 100e6 + 1e5 * np.arange(12))
    assert (frame.index.diff()[1:] == "10s").all()


@pytest.mark.parametrize("size, rate", [(16, 2_400_000), (512, 2_666_666), (32768, 31_250)])
@pytest.mark.parametrize("crop", [0, 0.1, 0.2, 0.25, 0.33])
def test_cropped_hops_keep_the_frequencies_of_their_transform(crop, size, rate, save):
    """rtl_power rounds the stated ends of a hop and the bins that it writes differently."""
    cut, half = int(size * crop / 2), int(rate * int(size * (1 - crop)) / size / 2)
    kept = np.arange(cut, size - cut)
    values = ", ".join(map(str, [*kept, kept[-1]]))
    frame = read_sweep(
        save(f"{STAMP}, {10**8 - half}, {10**8 + half}, {rate / size:.2f}, 8, {values}\n")
    )
    assert_array_equal(frame, [kept])
    assert_allclose(
        frame.columns,
        1e8 + (kept - size / 2) * rate / size,
        rtol=0,
        atol=0.5 + 0.3 * rate / size if size > 512 else 2,
    )


def test_overlapping_hops_share_their_bins(save):
    text = f"{STAMP}, 100, 140, 10, 1, -1, -2, -9, nan\n{STAMP}, 120, 160, 10, 1, -3, -4, -5, -6\n"
    frame = read_sweep(save(text + f"{STAMP}, 145, 165, 10, 1, -7, -8\n"))
    assert frame.columns.tolist() == [100, 110, 120, 130, 140, 145, 150, 155]
    assert_array_equal(frame, [[-1, -2, -3, -4, -5, -7, -6, -8]])


@pytest.mark.parametrize("lost", [[0], [0, 1], [1], [2], [3], [6, 7], [11], [10, 11]])
def test_lost_rows_leave_holes_and_move_nothing(lost, rows, save, levels):
    kept = [row for place, row in enumerate(rows(levels, hops=3)) if place not in lost]
    levels.reshape(12, 4)[lost] = np.nan
    assert_array_equal(read_sweep(save(kept)), levels)


def test_hops_may_go_round_in_any_order(rows, save, levels):
    made = rows(levels, hops=3)
    falling = [made[3 * sweep + hop] for sweep in range(4) for hop in (2, 0, 1)]
    assert_array_equal(read_sweep(save(falling)), levels)


@pytest.mark.parametrize(
    "clock, skipped",
    [("row", 0), ("buffer", 0), *((c, n) for c in ("sweep", "pause") for n in (0, 1, 8, 10))],
)
def test_ranges_may_be_swept_high_first(clock, skipped, save):
    lows = [start + step for start in (2400, 2420, 900) for step in (0, 10, 5, 15)]
    sweep, row = np.arange(48) // 12, np.arange(48)
    ticks = {"row": row // 2, "buffer": row // 32, "sweep": sweep, "pause": row + 5 * sweep}[clock]
    made = [
        f"{STAMP}.{tick:03}, {low}e6, {low + 5}e6, 5e6, 20, {-level}\n"
        for tick, low, level in zip(ticks, lows * 4, sweep, strict=True)
    ]
    frame = read_sweep(save("".join(made[skipped:])))
    assert frame.count(axis=1).tolist() == [12 - skipped, 12, 12, 12]
    assert frame.mean(axis=1).tolist() == [0, -1, -2, -3]


@pytest.mark.parametrize("repeat", [True, False])
@pytest.mark.parametrize("more", [False, True])
def test_a_file_cut_anywhere_never_gives_a_wrong_level(more, repeat, rows, save, levels):
    text = save(rows(levels[:2], hops=3, repeat=repeat)).read_text()
    added = save(rows(levels[2:], hops=3, repeat=repeat, day="2024-03-26")).read_text() * more
    for end in range(text.rindex("2024"), len(text), 2 + more):
        found = read_sweep(save(text[:end] + added)).to_numpy()
        known = ~np.isnan(found)
        assert found.shape == (4 if more else 2, 12)
        assert known.sum() >= known.size - 4
        assert_allclose(found[known], levels[: len(found)][known], atol=1)


def test_joined_files_of_other_ranges_keep_their_own_sweeps(rows, save, levels):
    first, second = rows(levels, hops=3), rows(levels, hops=2, low=200e6, day="2024-03-26")
    frame = read_sweep(save(first + second + first))
    assert frame.shape == (12, 24)
    for place, columns in enumerate((slice(12), slice(12, 24), slice(12))):
        assert_array_equal(frame.iloc[4 * place : 4 * place + 4, columns], levels)
    assert frame.count(axis=1).eq(12).all()


def test_a_clock_that_is_put_back_reorders_nothing(rows, save, levels):
    frame = read_sweep(save(rows(levels[:2], hops=3) + rows(levels[2:], hops=3)))
    assert_array_equal(frame, levels)
    assert frame.index[0] == frame.index[2]


@pytest.mark.parametrize("packing", ["gz", "bz2", "xz", "zst"])
def test_compressed_files_whatever_their_name(packing, rows, save, levels, tmp_path):
    with xopen.xopen(tmp_path / f"a.{packing}", "wb", threads=0) as file:
        file.write(save(rows(levels)).read_bytes())
    packed = (tmp_path / f"a.{packing}").read_bytes()
    assert_array_equal(read_sweep(save(packed)), levels)
    with pytest.raises(crn.InputError, match="cannot read"):
        read_sweep(save(packed[:-9]))


@pytest.mark.parametrize("size", [7, 100, 333])
def test_batches_may_end_anywhere(size, rows, save, levels, monkeypatch):
    monkeypatch.setattr(lines, "_BATCH_BYTES", size)
    text = save([["Größe"], *rows(levels, hops=3)]).read_text().replace("\n", "\r\n")
    assert_array_equal(read_sweep(save(text)), levels)
    with pytest.raises(crn.InputError, match="line 14"):
        read_sweep(save(f"{text}{STAMP}, 1, 2, 1, 1, x\n"))


@pytest.mark.parametrize("limit", ["BYTES", "LINES", "LINE_BYTES", "CELLS", "HOPS"])
def test_limits(limit, rows, save, levels, monkeypatch):
    monkeypatch.setattr(sweep_limits, f"MAX_{limit}", 2)
    with pytest.raises(crn.InputError, match=r"over 2 [\w ]+, the limit"):
        read_sweep(save(save(rows(levels, hops=3)).read_text().strip()))


@pytest.mark.parametrize("limit, most", [("BYTES", 6 << 20), ("LINES", 10**5), ("CELLS", 10**5)])
def test_a_compression_bomb_is_refused_before_it_is_parsed(limit, most, save, monkeypatch):
    monkeypatch.setattr(lines, "_TRUSTED_BYTES", 1000)
    monkeypatch.setattr(sweep_limits, f"MAX_{limit}", most)
    with pytest.raises(crn.InputError, match=f"{limit.lower()}, the limit for sweeps"):
        read_sweep(save(gzip.compress(f"{STAMP}, 1, 2, 1, 1, bad\n".encode() * 200_000, 1)))


def test_a_small_file_cannot_ask_for_a_huge_table(save):
    text = "".join(f"{STAMP}, {low}, {low + 10}, 10, 1, -5\n" * 2 for low in range(0, 40_000, 10))
    with pytest.raises(crn.InputError, match="almost all missing"):
        read_sweep(save(text))
    with pytest.raises(crn.InputError, match="almost all missing"):
        read_sweep(save(f"{STAMP}, 0, 9000000000000, 0.01, 1, -5"))
