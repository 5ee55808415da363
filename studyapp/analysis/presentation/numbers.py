"""Figures as text."""

from collections.abc import Sequence


def p_value(p: float) -> str:
    if p < 1e-300:
        return "< 1e-300"
    return f"{p:.3f}" if p >= 0.001 else f"{p:.1e}"


def span(bounds: Sequence[float], digits: int = 1) -> str:
    return f"{bounds[0]:z.{digits}f} to {bounds[-1]:z.{digits}f}"


def printed_p(p: float) -> str:
    """As papers give it."""
    return f"{p:.3f}" if p >= 0.001 else "< 0.001"


def with_interval(value: float | None, bounds: Sequence[float] | None) -> str:
    if value is None:
        return "–"
    return f"{value:z.1f} [{bounds[0]:z.1f}, {bounds[1]:z.1f}]" if bounds else f"{value:z.1f}"
