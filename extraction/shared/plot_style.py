"""The colours and Matplotlib settings of every figure."""

from collections.abc import Iterable
from typing import Any

# Okabe and Ito's colours, which stay apart under colour blindness.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
METHOD_COLOURS = {
    "abc": COLOURS[0],
    "craft": COLOURS[1],
    "ice": COLOURS[2],
    "peaks": COLOURS[3],
    "ace": COLOURS[4],
    "channels": COLOURS[5],
    "random": "#777777",
    "given": "#000000",
}
# Of Paul Tol's muted scheme, for guests' methods and other conditions.
OTHER_COLOURS = ("#332288", "#999933", "#882255", "#44aa99", "#aa4499", "#117733", "#cc6677")

# For `matplotlib.rc_context`.
RC_PARAMS: dict[Any, Any] = {
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "text.parse_math": False,  # a class's name is text, even with a $ in it
    "axes.spines.top": False,
    "axes.spines.right": False,
    "pdf.fonttype": 42,  # publishers refuse Type 3
    "svg.fonttype": "none",
    "svg.hashsalt": "conceptmatch",
}

# For `savefig(metadata=...)`, by format, so that the same figure gives the same bytes.
UNDATED: dict[str, dict[str, None]] = {
    "pdf": {"CreationDate": None},
    "svg": {"Date": None},
    "png": {},
}


def colours_of(names: Iterable[str]) -> dict[str, str]:
    """A built-in method always has its own colour. Other names get theirs in alphabetical order."""
    colours, others = {}, 0
    for name in sorted(set(names), key=str.casefold):
        if name.casefold() in METHOD_COLOURS:
            colours[name] = METHOD_COLOURS[name.casefold()]
        else:
            colours[name] = OTHER_COLOURS[others % len(OTHER_COLOURS)]
            others += 1
    return colours
