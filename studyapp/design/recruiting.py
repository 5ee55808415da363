"""One adapter for every recruiting service: the name of its id, and an exit for each outcome.

An exit is stored as a template: a URL in which `{id}` stands for the player's id, or a bare code.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import parse_qs, quote

from studyapp.errors import StudyError

OUTCOMES = ("completed", "declined", "full")
SINGLE_USE = "single_use"  # the service whose ids this server gives out itself
ID_PATTERN = re.compile(r"[A-Za-z0-9][\w.@-]{0,99}", re.ASCII)
CODE_PATTERN = re.compile(r"[A-Za-z0-9][\w-]{0,99}", re.ASCII)
RANDOM_ID_PATTERN = re.compile(r"(?=.*[a-f])[0-9a-f-]{24,}", re.IGNORECASE)  # as a UUID is
PROLIFIC_TOKEN = "prolific_token"  # the parameter that holds a link's signature
PROLIFIC_EXIT = "https://app.prolific.com/submissions/complete?cc="


@dataclass(frozen=True)
class Exit:
    url: str  # empty where the service takes a code alone
    code: str  # for players to type in, where there is no link or it does not take them back


def _as_pasted(pasted: str) -> str:
    """SONA's URLs are known by their shape, whichever service or outcome they are given for."""
    if "sonaapi.svc" in pasted.lower():
        raise StudyError(
            "That is SONA’s server-side URL, which would show players raw XML. "
            "Give the client-side one, with webstudy_credit.aspx in it."
        )
    template = re.sub(r"(?i)(?<=[?&])survey_code=[^&#]*", "survey_code={id}", pasted)
    if "webstudy_credit.aspx" in template.lower():
        query = parse_qs(template.lower().partition("?")[2])
        if not {"experiment_id", "credit_token"} <= query.keys():
            raise StudyError("Copy the whole URL, with its experiment_id and credit_token.")
        if "survey_code" not in query:
            return template.rstrip("&") + "&survey_code={id}"
    return template


def _prolific_exit(pasted: str) -> str:
    if is_code(pasted):
        return PROLIFIC_EXIT + pasted
    if not _code_in(pasted):
        raise StudyError("Give Prolific’s completion code, or its URL, which ends in ?cc=CODE.")
    return pasted


def _sona_exit(pasted: str) -> str:
    template = _as_pasted(pasted)
    if "{id}" not in template:
        raise StudyError(
            "That would credit nobody. Give SONA’s client-side completion URL, "
            "starting with https:// and ending in survey_code=XXXX."
        )
    return template


@dataclass(frozen=True)
class Service:
    label: str
    id_parameter: str = ""
    entry_query: str = ""  # what the researcher adds to the link, for the service to fill in
    is_external: bool = True  # it counts the places and pays, so players must be sent back to it
    wants_every_exit: bool = False  # a player who does not finish holds a place there till then
    has_random_ids: bool = False
    exit_pattern: str = ""  # matches its exits' URLs, and no other service's
    takes_codes: bool = False  # a player can type a completion code in on its site
    completed_exit: Callable[[str], str] = _as_pasted  # from what the researcher pasted
    other_exit: Callable[[str], str] = _as_pasted

    def exit_template(self, outcome: str, pasted: str) -> str:
        return self.completed_exit(pasted) if outcome == "completed" else self.other_exit(pasted)

    def made(self, url: str) -> bool:
        return bool(self.exit_pattern and re.search(self.exit_pattern, url, re.IGNORECASE))

    def is_guessable(self, recruiter_id: str) -> bool:
        return not (self.has_random_ids or RANDOM_ID_PATTERN.fullmatch(recruiter_id))


SERVICES = {
    "link": Service("A plain link or QR code", is_external=False),
    SINGLE_USE: Service("Single-use links", "link", is_external=False, has_random_ids=True),
    "prolific": Service(
        "Prolific",
        "PROLIFIC_PID",
        "?PROLIFIC_PID={{%PROLIFIC_PID%}}&STUDY_ID={{%STUDY_ID%}}&SESSION_ID={{%SESSION_ID%}}",
        wants_every_exit=True,
        has_random_ids=True,
        exit_pattern=r"^https?://[\w.]*prolific\.com?/",
        completed_exit=_prolific_exit,
        other_exit=_prolific_exit,
    ),
    "sona": Service(
        "SONA",
        "id",
        "?id=%SURVEY_CODE%",
        exit_pattern=r"/webstudy_credit\.aspx",
        completed_exit=_sona_exit,
    ),
    "connect": Service(
        "CloudResearch Connect",
        "participantId",
        has_random_ids=True,
        exit_pattern=r"^https?://[\w.]*cloudresearch\.com/",
        takes_codes=True,
    ),
    "other": Service("Another service", takes_codes=True),
}


def exit_for(template: str, recruiter_id: str) -> Exit | None:
    if not template or ("{id}" in template and not recruiter_id):
        return None
    if is_code(template):
        return Exit(url="", code=template)
    url = template.replace("{id}", quote(recruiter_id, safe=""))
    return Exit(url, _code_in(url))


def is_id(text: str) -> bool:
    return bool(ID_PATTERN.fullmatch(text))


def is_code(text: str) -> bool:
    return bool(CODE_PATTERN.fullmatch(text))


def _code_in(url: str) -> str:
    return parse_qs(url.partition("?")[2].partition("#")[0]).get("cc", [""])[0]
