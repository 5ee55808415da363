"""Naming a slip in a method's result, which would otherwise give a wrong or a broken bundle."""

import numpy as np

from extraction.errors import ExtractionError
from extraction.inference.engine import Engine
from extraction.methods.fit_result import FitResult


def check_result(result: FitResult, method: str, photo_count: int, engine: Engine) -> None:
    if problem := _problem_with(result, photo_count, engine):
        raise ExtractionError(f"The method {method} returned {problem}.")


def _problem_with(result: FitResult, photo_count: int, engine: Engine) -> str | None:
    if not isinstance(result, FitResult):
        return f"a {type(result).__name__}, and not a FitResult"
    if not result.concepts:
        return "no concept"
    boxes, photos = np.asarray(result.boxes), np.asarray(result.photo_indices)
    if boxes.shape != (len(photos), 4):
        return f"boxes of the shape {boxes.shape} for {len(photos)} photo indices"
    if (boxes < 0).any() or (boxes > engine.side).any() or (boxes[:, :2] >= boxes[:, 2:]).any():
        return f"a box that is not left, top, right, bottom within {engine.side} pixels"
    if not _are_indices(photos, photo_count):
        return f"a photo index beyond the {photo_count} photos"
    directions, channels = result.directions, engine.cut.channels
    if directions is not None and tuple(directions.shape[1:]) != (channels,):
        return f"directions of the shape {tuple(directions.shape)}, and not (concepts, {channels})"
    for concept in result.concepts:
        if not len(concept.patches) or not _are_indices(concept.patches, len(boxes)):
            return "a concept without patches, or with one that is not among its boxes"
        if directions is not None and not _are_indices(concept.components, len(directions)):
            return "a concept whose components are not among its directions"
    return None


def _are_indices(values: object, count: int) -> bool:
    return bool(np.isin(np.asarray(values), np.arange(count)).all())
