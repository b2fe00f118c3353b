"""make data."""

import hashlib
import re
import runpy
from pathlib import Path

import pytest
from support import ROOT, write

SCRIPT = runpy.run_path(ROOT / "data" / "download.py")


def test_it_fetches_the_files_that_the_docs_use():
    pages = "\n".join(page.read_text(encoding="utf-8") for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
    used = set(re.findall(r"data/downloads/([\w.]*\w)", pages))
    assert used
    assert used <= {address.rpartition("/")[2] for address in SCRIPT["SHA256"]}


def test_a_file_is_kept_only_if_its_sum_is_right():
    write("t.csv", content := b"x,y\n")
    address, folder = Path("t.csv").absolute().as_uri(), Path("downloads")
    with pytest.raises(SystemExit, match="SHA-256"):
        SCRIPT["download"](address, "0" * 64, folder)
    assert not folder.exists()
    SCRIPT["download"](address, hashlib.sha256(content).hexdigest(), folder)
    assert (folder / "t.csv").read_bytes() == content
