"""Runs the commands in examples.md, and rewrites their output and pictures: python generate_lesson.py A9A_FOLDER"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

DOCS = Path(__file__).parent
PAGE = DOCS / "examples.md"


def rerun(command: str, folder: Path) -> str:
    environment = os.environ | {"COLUMNS": "80", "PYTHONUTF8": "1"}
    arguments = [sys.executable, "-m", *shlex.split(command)]
    done = subprocess.run(arguments, cwd=folder, env=environment, check=True, stdout=subprocess.PIPE, encoding="utf-8")
    output = "".join(f"{line.rstrip()}\n" for line in done.stdout.splitlines())
    return f"```console\n$ {command}\n{output}```"


def main(a9a: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shutil.copytree(DOCS.parent / "data", folder / "data", ignore=shutil.ignore_patterns("downloads"))
        (folder / "data" / "downloads").mkdir()
        for file in ("a9a", "a9a.t"):
            shutil.copyfile(a9a / file, folder / "data" / "downloads" / file)
        page = PAGE.read_text(encoding="utf-8")
        page = re.sub(r"```console\n\$ (.*?)\n.*?```", lambda block: rerun(block[1], folder), page, flags=re.DOTALL)
        PAGE.write_text(page, encoding="utf-8")
        for picture in folder.glob("*.png"):
            shutil.copyfile(picture, DOCS / "images" / picture.name)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
