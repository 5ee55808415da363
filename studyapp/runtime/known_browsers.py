"""A browser that has signed in before counts its wrong passwords apart from all others.

So a stranger who guesses at a name locks out other strangers, but not its owner.
"""

import secrets
from collections.abc import Mapping
from datetime import timedelta

from django.conf import settings
from django.http import HttpRequest, HttpResponseBase
from django.urls import reverse

from studyapp.tokens import hash_of

SEPARATOR = "#"  # in no username
LIFETIME = timedelta(days=365)


def remember_browser(response: HttpResponseBase, username: str) -> None:
    response.set_signed_cookie(
        _cookie_name(username),
        secrets.token_hex(16),
        max_age=LIFETIME,
        path=reverse("login"),
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )


def browser_id(request: HttpRequest, username: str) -> str | None:
    """The signature covers the cookie's name, so it holds for this username alone."""
    return request.get_signed_cookie(_cookie_name(username), None, max_age=LIFETIME)


def lockout_name(request: HttpRequest, credentials: Mapping[str, str] | None) -> str:
    """What django-axes counts wrong passwords by."""
    username = (credentials or request.POST).get("username") or ""
    browser = browser_id(request, username)
    return f"{username}{SEPARATOR}{browser}" if browser else username


def _cookie_name(username: str) -> str:
    return f"known-{hash_of(username)[:24]}"
