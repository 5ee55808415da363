"""A disk whose syncs are slow, for the processes that get these variables. Needs Linux and cc.

python benchmarks/slow_disk.py FOLDER MILLISECONDS prints them, as for `env ... pg_ctl start`.
"""

import subprocess
import sys
from pathlib import Path


def slow_disk(folder: Path, milliseconds: int) -> dict[str, str]:
    library, source = folder.resolve() / "libslow_disk.so", Path(__file__).with_suffix(".c")
    subprocess.run(["cc", "-shared", "-fPIC", "-w", "-o", library, source], check=True)
    return {"LD_PRELOAD": str(library), "SYNC_MS": str(milliseconds)}


if __name__ == "__main__":
    print(*map("=".join, slow_disk(Path(sys.argv[1]), int(sys.argv[2])).items()))
