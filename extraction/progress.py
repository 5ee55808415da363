"""Progress bars and warnings, on standard error."""

import sys
from collections.abc import Callable, Iterable

from tqdm import tqdm

Warn = Callable[[str], None]


def track[T](items: Iterable[T], label: str, total: int, unit: str = "photo") -> Iterable[T]:
    """Show a bar once the work proves to be long; a log file gets fewer updates."""
    interval = 0.2 if sys.stderr.isatty() else 5.0
    return tqdm(items, f"  {label}", total, leave=False, unit=unit, delay=0.5, mininterval=interval)


def warn(message: str) -> None:
    tqdm.write(f"Warning: {message}", sys.stderr)
