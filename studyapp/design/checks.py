"""What the audit is given, and what each of its checks finds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from studyapp.design.dealing import Rules
from studyapp.design.pool import DrawnQuestion

FAULTS_SHOWN = 3
Status = Literal["kept", "note", "broken"]


@dataclass(frozen=True)
class Evidence:
    rules: Rules
    questions: Sequence[DrawnQuestion]
    bundle_of: Mapping[str, str]  # by concept
    patch_ranks: Mapping[str, int]  # by topic
    plain_methods: Sequence[str]  # from plain folders, with no model, layer or source photos
    removals: Sequence[str]  # by hand before the draw, as sentences
    left_out_now: Mapping[str, str]  # concept -> such a sentence
    copied_from: str  # the study whose questions these are, if another's
    left_out: Sequence[str]  # what could not be used, as sentences
    faulty_tiles: Sequence[str]  # missing, or not of the one size and format
    marked_tiles: Sequence[str]  # carrying metadata
    has_own_consent: bool
    changed_since_freezing: Sequence[str]  # the keys of design.json
    power: str  # what difference the design can find, as sentences


@dataclass(frozen=True)
class Check:
    threat: str
    status: Status
    detail: str


def judge(threat: str, faults: Sequence[str], kept: str, notes: Sequence[str] = ()) -> Check:
    """`kept` says what holds if there is no fault."""
    if not faults:
        return Check(threat, "note" if notes else "kept", " ".join([kept, *notes]))
    detail = " ".join(faults[:FAULTS_SHOWN])
    if len(faults) > FAULTS_SHOWN:
        detail += f" And {len(faults) - FAULTS_SHOWN} more."
    return Check(threat, "broken", detail)
