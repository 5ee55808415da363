"""Making, counting and revoking a study's single-use links. `admission` uses them up."""

import secrets

from django.db.models import Count

from studyapp.errors import StudyError
from studyapp.models import Account, LinkState, SingleUseLink, State, Study
from studyapp.services.database import writing
from studyapp.services.studies import locked, log
from studyapp.tokens import LETTERS

CODE_LENGTH = 16  # 72 bits
MAX_AT_ONCE = 5000  # players wait while they are stored
MAX_LINKS = 100_000


def make_links(study: Study, count: int, by: Account) -> range:
    """Returns their numbers in the list."""
    links = [SingleUseLink(study=study, code=_new_code()) for _ in range(count)]
    with writing():
        study = locked(study)
        if not study.has_single_use_links or study.state not in (State.OPEN, State.PAUSED):
            raise StudyError("Only an open or paused study with single-use links can get more.")
        earlier = study.single_use_links.count()
        if earlier + count > MAX_LINKS:
            raise StudyError(f"A study can have {MAX_LINKS:,} links, and this has {earlier:,}.")
        SingleUseLink.objects.bulk_create(links)
        log(study, by, f"Made single-use links: {count}.", is_internal=True)
    return range(earlier + 1, earlier + count + 1)


def revoke_unused_links(study: Study, by: Account) -> int:
    with writing():
        unused = locked(study).single_use_links.filter(state=LinkState.UNUSED)
        if count := unused.update(state=LinkState.REVOKED):
            log(study, by, f"Revoked the unused single-use links: {count}.")
    return count


def count_links(study: Study) -> dict[str, int]:
    """By state, without the states that no link is in."""
    return dict(study.single_use_links.values_list("state").annotate(Count("pk")))


def _new_code() -> str:
    return "".join(secrets.choice(LETTERS) for _ in range(CODE_LENGTH))
