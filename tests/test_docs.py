"""The documented commands work."""

import re
import runpy
import shutil

import pytest
from support import ROOT, mlfit

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SESSIONS = [
    pytest.param(block, id=f"{page.stem}-{index}")
    for page in PAGES
    for index, block in enumerate(re.findall(r"```console\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL))
]


@pytest.fixture(autouse=True)
def as_in_a_clone(in_an_empty_folder):
    for folder in ("data", "examples"):
        shutil.copytree(ROOT / folder, folder, ignore=shutil.ignore_patterns("downloads"))


def words(text):
    """Without the figures, the rules and the mark of the fastest, which vary with the machine."""
    return re.findall(r"[A-Za-z_]{2,}", text)


@pytest.mark.parametrize("session", SESSIONS)
def test_commands(session, request):
    if "data/downloads" in session:
        shutil.copytree(
            request.getfixturevalue("reference_data") / "libsvm", "data/downloads", copy_function=shutil.copyfile
        )
    for entry in session.split("$ mlfit ")[1:]:
        command, _, shown = entry.partition("\n")
        assert words(mlfit(command).stdout) == words(shown)


def test_the_option_reference_is_current():
    render = runpy.run_path(ROOT / "docs" / "generate_options.py")["render"]
    assert (ROOT / "docs" / "options.md").read_text(encoding="utf-8").split() == render().split(), "run: make docs"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for link in re.findall(r"\]\(([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / link).exists()
