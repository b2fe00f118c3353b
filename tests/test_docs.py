"""The documented commands work."""

import re
import runpy
import shutil
from pathlib import Path

import pytest
from support import ROOT, mlfit

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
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
    return re.findall(r"[A-Za-z_]{2,}", text)


def figures(text):
    """Without times, which vary with the machine."""
    return list(map(float, re.findall(r"-?\d+\.?\d*(?:e[-+]\d+)?", re.sub(r"\S+ s\b", "", text))))


@pytest.mark.parametrize("session", SESSIONS)
def test_commands(session, request):
    for name in set(re.findall(r"data/downloads/([\w.]*\w)", session)):
        Path("data/downloads").mkdir(exist_ok=True)
        shutil.copyfile(next(request.getfixturevalue("reference_data").glob(f"*/{name}")), f"data/downloads/{name}")
    for entry in session.split("$ mlfit ")[1:]:
        command, _, shown = entry.partition("\n")
        printed = mlfit(command).stdout
        assert words(printed) == words(shown)
        if not command.startswith("compare"):  # where a run stops turns on rounding, or on the clock
            assert figures(printed) == pytest.approx(figures(shown), rel=1e-5, abs=0)


def test_the_option_reference_is_current():
    render = runpy.run_path(ROOT / "docs" / "generate_options.py")["render"]
    assert (ROOT / "docs" / "options.md").read_text(encoding="utf-8").split() == render().split(), "run: make docs"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)", page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
