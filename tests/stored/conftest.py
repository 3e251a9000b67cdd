import shutil
from pathlib import Path

import pytest


@pytest.fixture
def stored(tmp_path):
    """Runs that crnsim 0.1.0 wrote. Never write them afresh: a new format gets a new archive."""
    shutil.unpack_archive(Path(__file__).with_name("format_1.zip"), tmp_path / "stored")
    return tmp_path / "stored"
