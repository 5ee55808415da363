"""Figures as text."""

from collections.abc import Sequence


def p_value(p: float) -> str:
    if p < 1e-300:
        return "< 1e-300"
    return f"{p:.3f}" if p >= 0.001 else f"{p:.1e}"


def span(bounds: Sequence[float], digits: int = 1) -> str:
    return f"{bounds[0]:z.{digits}f} to {bounds[-1]:z.{digits}f}"
