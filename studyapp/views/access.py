"""Who may open a view. One that says nothing needs a login, by LoginRequiredMiddleware."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, cast

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_http_methods

from studyapp.errors import StudyError
from studyapp.middleware.error_pages import remember_language
from studyapp.models import Account, Study
from studyapp.services.members import may_run, visible_to

View = Callable[..., HttpResponseBase]


class MemberRequest(HttpRequest):
    may_run: bool  # the study that it is about


def account_of(request: HttpRequest) -> Account:
    return cast(Account, request.user)


def private(view: View) -> View:
    @wraps(view)
    def uncached(request: HttpRequest, *args: Any, **options: Any) -> HttpResponseBase:
        response = view(request, *args, **options)
        response.headers["Cache-Control"] = "no-store"
        return response

    return uncached


def for_players(view: View) -> View:
    @wraps(view)
    def unreferred(request: HttpRequest, *args: Any, **options: Any) -> HttpResponseBase:
        response = view(request, *args, **options)
        response.headers["Referrer-Policy"] = "no-referrer"  # the address holds a token or an id
        return response

    # No cookie authorises anything here, so there is no request for another site to forge.
    vars(unreferred)["csrf_exempt"] = True
    return login_not_required(private(unreferred))


def for_accounts(may: Callable[[Account], bool]) -> Callable[[View], View]:
    def guard(view: View) -> View:
        @wraps(view)
        def checked(request: HttpRequest, *args: Any, **options: Any) -> HttpResponseBase:
            if not may(account_of(request)):
                raise PermissionDenied
            return view(request, *args, **options)

        return private(checked)

    return guard


for_researchers = for_accounts(lambda account: account.is_researcher)
for_administrators = for_accounts(lambda account: account.is_administrator)


def at_study_link(view: Callable[[HttpRequest, Study], HttpResponseBase]) -> View:
    """Turns the slug into its study, if that is published."""

    @wraps(view)
    def with_study(request: HttpRequest, slug: str) -> HttpResponseBase:
        study = get_object_or_404(Study, slug=slug, published_at__isnull=False)
        remember_language(request, study.language)
        return view(request, study)

    return for_players(require_http_methods(["GET", "HEAD", "POST"])(with_study))


def for_members(view: View) -> View:
    """Turns the slug into its study. To anyone else, the study does not exist."""

    @wraps(view)
    def with_study(request: HttpRequest, slug: str, **options: Any) -> HttpResponseBase:
        account = account_of(request)
        study = get_object_or_404(visible_to(account), slug=slug)
        cast(MemberRequest, request).may_run = may_run(account, study)
        return view(request, study, **options)

    return private(with_study)


def for_study_researchers(view: View) -> View:
    @wraps(view)
    def checked(request: MemberRequest, study: Study, **options: Any) -> HttpResponseBase:
        if not request.may_run:
            raise PermissionDenied
        return view(request, study, **options)

    return for_members(checked)


@contextmanager
def telling_problems(request: HttpRequest) -> Iterator[None]:
    try:
        yield
    except StudyError as error:
        messages.error(request, str(error))


def absolute(request: HttpRequest, path: str) -> str:
    url: str = settings.PUBLIC_URL
    return url + path if url else request.build_absolute_uri(path)
