"""Hosting platforms ask for /health/ by an inner address of their own, which nobody can list."""

from django.http import HttpRequest, HttpResponse

from studyapp.middleware.policy import Handler


def health_by_any_name(get_response: Handler) -> Handler:
    def with_known_host(request: HttpRequest) -> HttpResponse:
        if request.path == "/health/":
            request.META["HTTP_HOST"] = "localhost"
        return get_response(request)

    return with_known_host
