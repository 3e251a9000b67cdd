import gzip
import hashlib
import io
import json
import random
import tarfile
import tracemalloc

import numpy as np
import pytest
import sigmf
from numpy.testing import assert_allclose, assert_array_equal

import crnsim as crn
from crnsim.sim.traces import samples, sigmf_files
from crnsim.traces import read_sigmf

WAVE = (0.9 * np.exp(1j * np.arange(100))).astype(np.complex64)


@pytest.mark.parametrize("field", "cr")
@pytest.mark.parametrize(
    "form", ["f32_le", "f32_be", "f64_le", "i32_le", "i16_le", "i16_be", "u16_le", "i8", "u8"]
)
def test_every_datatype(form, field, pair, monkeypatch):
    monkeypatch.setattr(samples, "_PIECE_BYTES", 48)
    kind, bits = form[0], int(form[1:].partition("_")[0])
    values = WAVE.view(np.float32).astype(float)
    stored = values if kind == "f" else np.rint((values + (kind == "u")) * 2 ** (bits - 1))
    data = stored.astype(f"{'>' if 'be' in form else '<'}{kind}{bits // 8}").tobytes()
    found, wanted = read_sigmf(pair(data, field + form)), WAVE if field == "c" else values
    assert (len(found), found.sample_rate_hz) == (len(wanted), 1000)
    assert_allclose(found.read(), wanted, atol=max(2 ** (1 - bits), 1e-6))
    assert_array_equal(found.read(13, 20), found.read()[13:33])


@pytest.mark.parametrize("suffix", [".sigmf", ".sigmf.gz", ".sigmf.xz", ".sigmf.zip"])
def test_archives_as_the_library_writes_them(suffix, pair, tmp_path):
    sigmf.fromfile(pair(WAVE.tobytes())).tofile(tmp_path / f"packed{suffix}")
    assert_array_equal(read_sigmf(tmp_path / f"packed{suffix}").read(), WAVE)


@pytest.mark.parametrize("name", ["air", "air.sigmf-data"])
def test_a_pair_by_its_other_names(name, pair):
    assert_array_equal(read_sigmf(pair(WAVE.tobytes()).with_name(name)).read(), WAVE)


def tar(path, members):
    with tarfile.open(path, "w") as archive:
        for name, data in members.items():
            info = tarfile.TarInfo(name)
            if isinstance(data, str):
                info.type, info.linkname, data = tarfile.SYMTYPE, data, b""
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return path


def test_one_of_several_recordings_in_an_archive(pair, tmp_path):
    meta = pair(b"").read_bytes()
    members = {"a/a.sigmf-data": bytes(8), "a/a.sigmf-meta": meta, "b/._b.sigmf-meta": b"\0"}
    members |= {"b/b.sigmf-meta": meta, "b/b.sigmf-data": WAVE.tobytes()}
    path = tar(tmp_path / "two.sigmf", members)
    with pytest.raises(crn.InputError, match="recordings 'a/a', 'b/b'; choose one with name"):
        read_sigmf(path)
    assert_array_equal(read_sigmf(path, name="b").read(), WAVE)


def test_channels_headers_and_a_last_sample_cut_short(pair):
    both = np.column_stack((WAVE, -WAVE))
    data = b"head" + both[:30].tobytes() + b"xx" + both[30:].tobytes() + b"cut" + b"end" * 9
    captures = [{"sample_start": 500, "header_bytes": 4}, {"sample_start": 530, "header_bytes": 2}]
    path = pair(data, captures=captures, num_channels=2, offset=500, trailing_bytes=27)
    assert_array_equal(read_sigmf(path, channel=1).read(), -WAVE)
    assert_array_equal(np.vstack([*read_sigmf(path).windows(20)])[:, 0], WAVE[[0, 30, 50, 70]])


def test_metadata_reaches_no_file_outside_its_folder(pair, tmp_path):
    inner, outside = tmp_path / "inner", tmp_path / "air.sigmf-data"
    inner.mkdir()
    (inner / "link").symlink_to(outside)
    (inner / "own.iq").write_bytes(WAVE[:5].tobytes())

    def naming(dataset):
        return pair(WAVE.tobytes(), dataset=dataset).replace(inner / "air.sigmf-meta")

    for dataset in ("../air.sigmf-data", str(outside), "..\\air.sigmf-data", "link"):
        with pytest.raises(crn.InputError, match="core:dataset"):
            read_sigmf(naming(dataset))
    assert len(read_sigmf(naming("own.iq"))) == 5
    members = {"a.sigmf-meta": pair(WAVE.tobytes()).read_bytes(), "a.sigmf-data": str(outside)}
    with pytest.raises(crn.InputError, match="samples are missing"):
        read_sigmf(tar(inner / "a.sigmf", members))


def test_a_checksum_is_checked_unless_waived(pair):
    digest = hashlib.sha512(WAVE.tobytes()).hexdigest()
    assert len(read_sigmf(pair(WAVE.tobytes(), sha512=digest))) == 100
    with pytest.raises(crn.InputError, match="core:sha512"):
        read_sigmf(path := pair(WAVE[:50].tobytes(), sha512=digest))
    assert len(read_sigmf(path, verify=False)) == 50


@pytest.mark.parametrize(
    "module, limit, suffix",
    [
        (sigmf_files, "MAX_METADATA_BYTES", ".sigmf-meta"),
        (sigmf_files, "MAX_METADATA_BYTES", ".sigmf"),
        (sigmf_files, "MAX_UNPACKED_BYTES", ".sigmf.gz"),
        (sigmf_files, "MAX_UNPACKED_BYTES", ".sigmf.zip"),
        (sigmf_files, "MAX_MEMBERS", ".sigmf"),
        (samples, "MAX_BYTES", ".sigmf-meta"),
    ],
)
def test_limits(module, limit, suffix, pair, tmp_path, monkeypatch):
    sigmf.fromfile(pair(WAVE.tobytes())).tofile(tmp_path / f"air{suffix}", overwrite=True)
    monkeypatch.setattr(module, limit, 1)
    with pytest.raises(crn.InputError, match=r"over 1 \w+, the limit"):
        read_sigmf(tmp_path / f"air{suffix}")


@pytest.mark.parametrize("trials", [300, pytest.param(3000, marks=pytest.mark.slow)])
def test_fuzzed_recordings_give_samples_or_a_clean_error(trials, pair, tmp_path):
    chance, refused = random.Random(trials), 0
    captures = [{"sample_start": 0, "frequency": 1e8}, {"sample_start": 9, "header_bytes": 8}]
    path = pair(WAVE.tobytes(), "ci16_le", captures, num_channels=1, offset=0, trailing_bytes=0)
    text, archive = path.read_text(), tmp_path / "air.sigmf"
    whole = tar(archive, {"a.sigmf-meta": text.encode(), "a.sigmf-data": bytes(99)}).read_bytes()
    odd = [None, -1, 0, 3, 2**61, 10**400, 0.5, np.nan, "", "x", "cf64_be", "ru8", [], [1], {}]
    for trial in range(trials):
        if trial % 3:
            metadata, target = json.loads(text), path
            for holder in chance.sample([metadata, metadata["global"], *metadata["captures"]], 2):
                holder[chance.choice([*holder, "core:dataset"])] = chance.choice(odd)
            path.write_text(json.dumps(metadata))
        else:
            target = archive.with_suffix(".sigmf.gz") if trial % 2 else archive
            data = bytearray(gzip.compress(whole, mtime=0) if trial % 2 else whole[:2048])
            place = chance.randrange(len(data))
            data[place : place + chance.choice((1, 1, 9999))] = chance.randbytes(1)
            target.write_bytes(data)
        try:
            found = read_sigmf(target)
            assert len(found.read()) == len(found) == sum(map(len, found.windows(1)))
        except crn.InputError as error:
            assert "air.sigmf" in str(error)
            refused += 1
    assert 0 < refused < trials


def test_windows_take_the_same_memory_however_long_the_recording(pair):
    path, peaks = pair(b""), []
    for size in (8 << 20, 80 << 20):
        with path.with_suffix(".sigmf-data").open("wb") as file:
            file.truncate(size)
        found = read_sigmf(path)
        tracemalloc.start()
        assert sum(batch.size for batch in found.windows(1024)) == size // 8
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]
