"""Prolific's secured external URL: a token in the link, signed by Prolific, that names the id.

What is checked follows docs.prolific.com/api-reference/well-known-endpoints/get-study-jwks.
"""

from datetime import timedelta
from functools import cache
from urllib.parse import urlsplit

import jwt
from django.conf import settings
from django.core import signing

from studyapp.errors import StudyError
from studyapp.models import Study

VOUCHER_PARAMETER = "voucher"
VOUCHER_LIFETIME = timedelta(days=1)
CLOCK_DRIFT = timedelta(minutes=1)
KEY_CACHE_SECONDS = 12 * 3600


class KeysUnavailableError(StudyError):
    """Prolific's public keys cannot be fetched just now."""


def is_signed_for(token: str, link: str, id_parameter: str, recruiter_id: str) -> bool:
    """Whether Prolific has just sent this id to this link."""
    keys = _key_client(settings.PROLIFIC_KEYS_URL)
    try:
        keys.get_signing_keys()  # cached; first, to tell Prolific's faults from the link's
    except (jwt.PyJWTError, ValueError, OSError) as error:
        raise KeysUnavailableError(f"Prolific's keys cannot be fetched: {error}") from error
    try:
        key = keys.get_signing_key_from_jwt(token)
        claims = jwt.decode(
            token,
            key,
            algorithms=["RS256"],
            leeway=CLOCK_DRIFT,
            options={"require": ["exp", "aud"], "verify_aud": False},  # it holds a query too
        )
    except jwt.PyJWTError, ValueError, OSError:
        return False
    audiences = claims["aud"] if isinstance(claims["aud"], list) else [claims["aud"]]
    is_for_this_link = any(_names_link(audience, link) for audience in audiences)
    return is_for_this_link and claims.get("prolific", {}).get(id_parameter) == recruiter_id


def voucher_for(study: Study, recruiter_id: str) -> str:
    """Stands in for the token, which lapses sooner than a consent text is read."""
    return signing.dumps(recruiter_id, salt=_salt(study))


def vouches_for(voucher: str, study: Study, recruiter_id: str) -> bool:
    try:
        vouched: str = signing.loads(voucher, salt=_salt(study), max_age=VOUCHER_LIFETIME)
    except signing.BadSignature:
        return False
    return vouched == recruiter_id


def _names_link(audience: str, link: str) -> bool:
    """It may be the whole link, or its site alone."""
    named, ours = urlsplit(audience if "//" in audience else f"//{audience}"), urlsplit(link)
    return named.hostname == ours.hostname and named.path.rstrip("/") in ("", ours.path.rstrip("/"))


def _salt(study: Study) -> str:
    return f"prolific/{study.pk}"


@cache
def _key_client(url: str) -> jwt.PyJWKClient:
    return jwt.PyJWKClient(url, lifespan=KEY_CACHE_SECONDS, timeout=5)
