import os
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("MKL_NUM_THREADS", "1")

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=25, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def hearing_ctrl_c():
    """A shell's background job ignores it, and so would every command that the tests start."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")


@pytest.fixture
def reference_data():
    if not (folder := os.environ.get("MLFIT_REFERENCE_DATA")):
        pytest.skip("MLFIT_REFERENCE_DATA does not name the folder of public reference data")
    return Path(folder)


@pytest.fixture
def tiny_pieces(monkeypatch):
    """Cuts even a small file into many pieces and blocks."""
    monkeypatch.setattr("mlfit.execution.budget._PIECE", 4096)
    monkeypatch.setattr("mlfit.readers.reader._BYTES_PER_COLUMN", 1)
    monkeypatch.setattr("mlfit.readers.pieces.BAND_BYTES", 512)
    monkeypatch.setattr("mlfit.readers.libsvm.BAND_BYTES", 512)
    monkeypatch.setattr("mlfit.fitting.blocking._BLOCK_BYTES", 4096)
