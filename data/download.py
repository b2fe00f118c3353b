"""Downloads a9a and a9a.t into a folder, and checks them: python download.py FOLDER"""

import hashlib
import sys
from pathlib import Path
from urllib.request import urlopen

ADDRESS = "https://www.csie.ntu.edu.tw/~cjlin/libsvmtools/datasets/binary/"
SHA256 = {
    "a9a": "f5d5ffd8d865ff41328e7ee043e4b020816914ff6843ff15b98905ddbedce906",
    "a9a.t": "1f448a153f0320399a7e40836eb207655b0bde0f21fc941cc472193daa9f5de9",
}


def download(name: str, folder: Path) -> None:
    path = folder / name
    if path.exists() and hashlib.sha256(path.read_bytes()).hexdigest() == SHA256[name]:
        return
    try:
        with urlopen(ADDRESS + name, timeout=60) as response:
            content = response.read()
    except OSError as error:
        sys.exit(f"Cannot download {ADDRESS}{name}: {error}. If you have the files, run: make a9a A9A=FOLDER")
    if hashlib.sha256(content).hexdigest() != SHA256[name]:
        sys.exit(f"{ADDRESS}{name} does not have the expected SHA-256 sum.")
    folder.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


if __name__ == "__main__":
    for name in SHA256:
        download(name, Path(sys.argv[1]))
