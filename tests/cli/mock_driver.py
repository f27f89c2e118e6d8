"""Builds sources/mock_driver.cpp into a libcuda."""

import re
import subprocess
from pathlib import Path


def build_mock_driver(prefix: Path, folder: Path) -> Path:
    """Return the folder, for LD_LIBRARY_PATH."""
    library = next((prefix / "lib").glob("libiron.so*")).read_bytes()
    sought = sorted(set(re.findall(rb"cu[A-Z]\w+(?=\0)", library)))
    rest = folder / "rest.cpp"
    rest.write_bytes(
        b"".join(b'extern "C" [[gnu::weak]] int %s() { return 0; }\n' % name for name in sought)
    )
    sources = [Path(__file__).parent / "sources" / "mock_driver.cpp", rest]
    command = ["c++", "-std=c++20", "-shared", "-fPIC", *sources, "-o", folder / "libcuda.so.1"]
    subprocess.run(command, check=True)
    return folder
