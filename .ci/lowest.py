"""Prints the lowest version of each dependency that pyproject.toml allows, as requirements for pip."""

import re
import sys
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text(encoding="utf-8"))["project"]
for requirement in project["dependencies"]:
    pinned, floors = re.subn(r"^([^;]*?)>=", r"\1==", requirement)  # what follows a semicolon is a marker
    if not floors:
        sys.exit(f"pyproject.toml: {requirement} declares no lowest version.")
    print(pinned)
