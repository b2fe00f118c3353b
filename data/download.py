"""Downloads the files that the docs use into a folder, and checks them: python download.py FOLDER"""

import hashlib
import sys
from pathlib import Path
from urllib.request import urlopen

LIBSVM = "https://www.csie.ntu.edu.tw/~cjlin/libsvmtools/datasets/binary"
RDATASETS = "https://raw.githubusercontent.com/vincentarelbundock/Rdatasets/1dcc2bf5f955cc1224a3e1307256e1fe86b68dae"
DAT8 = "https://raw.githubusercontent.com/justmarkham/DAT8/ff04af83e8ac1409cd86f3cb3524e4141644c5a1"
SHA256 = {
    f"{LIBSVM}/a9a": "f5d5ffd8d865ff41328e7ee043e4b020816914ff6843ff15b98905ddbedce906",
    f"{LIBSVM}/a9a.t": "1f448a153f0320399a7e40836eb207655b0bde0f21fc941cc472193daa9f5de9",
    f"{RDATASETS}/csv/wooldridge/wage1.csv": "3c60871a79f29417895a164ef7f9ef284065357b216e6b478aa71e2bfd86f38c",
    f"{RDATASETS}/csv/ISLR/Wage.csv": "f4856202eeb7b716ee2929c11051a06a58982ca51141055104b004d59c93c326",
    f"{DAT8}/data/bikeshare.csv": "0cf70c35eeb6405a40cc9e124854e2da901fa88fe7374a75d141e7401bf4c857",
}


def download(address: str, sha256: str, folder: Path) -> None:
    path = folder / address.rpartition("/")[2]
    if path.exists() and hashlib.sha256(path.read_bytes()).hexdigest() == sha256:
        return
    try:
        with urlopen(address, timeout=60) as response:
            content = response.read()
    except OSError as error:
        sys.exit(f"Cannot download {address}: {error}. If you have the file, copy it to {path}")
    if hashlib.sha256(content).hexdigest() != sha256:
        sys.exit(f"{address} does not have the expected SHA-256 sum.")
    folder.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


if __name__ == "__main__":
    for address, sha256 in SHA256.items():
        download(address, sha256, Path(sys.argv[1]))
