"""The full export of a large study, as a command and as a download, and reading its workbook back.

python benchmarks/export_speed.py BUNDLES [--players 21600] [--against CHECKOUT]

An earlier checkout makes the study and exports it first. Its site is then upgraded, and the two
exports are compared.
"""

import argparse
import filecmp
import os
import resource
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest import mock

from launch import serving
from measuring import CONCEPTMATCH, conceptmatch, new_site
from researcher import Researcher


@contextmanager
def using(checkout: Path) -> Iterator[None]:
    with mock.patch.dict(os.environ, PYTHONPATH=str(checkout.resolve())):
        yield


def files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def megabytes_in(folder: Path) -> float:
    size = 0
    for path in folder.rglob("*"):
        with suppress(FileNotFoundError):
            size += path.stat().st_size
    return size / 1e6


def export(title: str, out: Path) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    measured = conceptmatch("export", "large", "--out", out)
    cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    print(f"{title}: {measured}, {cpu:.1f} CPU s, {megabytes_in(out):.0f} MB of files", flush=True)
    return measured.seconds


def download(data: Path) -> None:
    with (
        serving(CONCEPTMATCH, "serve", "--port", "{port}") as (port, _),
        ThreadPoolExecutor() as pool,
    ):
        researcher, sizes = Researcher(port), [megabytes_in(data)]
        downloading = pool.submit(researcher.send, "/results/large/export.zip")
        while wait([downloading], timeout=2).not_done:
            sizes.append(megabytes_in(data))
    done = downloading.result()
    print(
        f"Download: {done.size / 1e6:.0f} MB in {done.seconds:.1f} s, the first byte after "
        f"{done.seconds_to_reply:.1f} s; the data folder grew by {max(sizes) - sizes[0]:.0f} MB",
        flush=True,
    )


def main(options: argparse.Namespace) -> None:
    ours = Path(__file__).parents[1]
    with using(options.against or ours), new_site(options.bundles) as folder:
        conceptmatch("create_study", "large", "--rehearsal")
        conceptmatch("simulate", "large", "--participants", options.players)
        old, new = folder / "old", folder / "new"
        theirs = options.against and export(f"Export by {options.against}", old)
        with using(ours):
            conceptmatch("init")
            seconds = export("Export", new)
            if theirs:
                names = [str(path.relative_to(old)) for path in files_in(old)]
                _, others, missing = filecmp.cmpfiles(old, new, names, shallow=False)
                print(f"{seconds / theirs:.2f} of its time; other bytes: {others + missing}")
            download(folder / "data")
            print(f"analyze --csv data.xlsx: {conceptmatch('analyze', '--csv', new / 'data.xlsx')}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundles", type=Path)
    parser.add_argument("--players", type=int, default=21600)
    parser.add_argument("--against", type=Path, metavar="CHECKOUT")
    main(parser.parse_args())
