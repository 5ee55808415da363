"""Limits on a request's size, checked before its body is read."""

from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.utils.deprecation import MiddlewareMixin

from studyapp.middleware import error_pages

SIGNED_IN_BYTES = 2**20


def takes_uploads[View: Callable[..., Any]](max_bytes: int) -> Callable[[View], View]:
    def mark(view: View) -> View:
        vars(view)["max_bytes"] = max_bytes
        return view

    return mark


class SizeLimit(MiddlewareMixin):
    def process_view(self, request: HttpRequest, view: Any, *_: Any) -> HttpResponse | None:
        needs_login = getattr(view, "login_required", True)
        usual_limit = SIGNED_IN_BYTES if needs_login else settings.PUBLIC_REQUEST_BYTES
        limit = getattr(view, "max_bytes", usual_limit)
        length = str(request.META.get("CONTENT_LENGTH") or 0)
        if length.isdecimal() and len(length) < 20 and int(length) <= limit:
            return None
        return error_pages.too_large(request, limit)
