"""The folder that `evaluate` writes: each run replaces the last run's files, and no others."""

import hashlib
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

import msgspec

from extraction.bundle import write_whole

PAGE = "report.html"
RESULTS = "results.json"
LEADERBOARD = "leaderboard"  # .csv and .tex
FIGURES = "figures"
LEDGER = ".figures.json"  # each figure's SHA-256, which tells it from a file of the user's


def remove_report(out: Path) -> None:
    for figure in _earlier_figures(out):
        figure.unlink()
    (out / PAGE).unlink(missing_ok=True)


def write_figures(out: Path, figures: Mapping[str, bytes]) -> None:
    # The ledger comes first, so that even a killed run leaves no figure that it does not list.
    checksums = {name: _checksum(content) for name, content in figures.items()}
    write_whole(out / LEDGER, msgspec.json.encode(checksums))
    for name, content in figures.items():
        write_whole(out / FIGURES / name, content)


def _earlier_figures(out: Path) -> list[Path]:
    """Those in the ledger that nobody has edited; without a ledger, those that the page links."""
    files = [path for path in (out / FIGURES).glob("*") if path.is_file()]
    with suppress(OSError, msgspec.DecodeError, UnicodeDecodeError):
        checksums = msgspec.json.decode((out / LEDGER).read_bytes(), type=dict[str, str])
        listed = [path for path in files if path.name in checksums]
        return [path for path in listed if _checksum(path.read_bytes()) == checksums[path.name]]
    linked = _linked_figures(out / PAGE)
    return [path for path in files if path.name in linked]


def _linked_figures(page: Path) -> set[str]:
    text = page.read_text("utf-8", errors="replace") if page.is_file() else ""
    if "<title>Concept report · conceptmatch</title>" not in text:
        return set()
    return {unquote(name) for name in re.findall(f'href="{FIGURES}/([^"]+)"', text)}


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
