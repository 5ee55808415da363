import os
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.urls import reverse

from studyapp.errors import StudyError
from studyapp.management.base import StudyCommand
from studyapp.models import Account, Role
from studyapp.runtime.checks import deployment_problems
from studyapp.runtime.server import DEFAULT_PORT, LOOPBACK, base_url, find_port, serve
from studyapp.services.database import scrub
from studyapp.services.invitations import invite


class Command(StudyCommand):
    help = "Run the web server, on loopback unless told otherwise."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=int, help=f"(the variable PORT, or {DEFAULT_PORT})")
        parser.add_argument(
            "--host", default=LOOPBACK, help="IP address to listen on (%(default)s)"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        host = LOOPBACK if options["host"] == "localhost" else options["host"]
        wanted = _default_port() if options["port"] is None else options["port"]
        if host != LOOPBACK and not settings.PUBLIC_URL:
            raise StudyError(
                "To serve other machines, set CONCEPTMATCH_URL to the address that they will "
                f"open, such as https://study.example.org or http://192.168.1.20:{wanted}."
            )
        port = find_port(host, wanted)
        if settings.PUBLIC_URL:
            for problem in deployment_problems():
                self.stderr.write(f"Warning: {problem.msg} {problem.hint}")
        greeting = f"Serving {base_url(port)}/ until you press Ctrl+C."
        if not Account.objects.exists():
            path = reverse("join", args=[invite(None, Role.ADMINISTRATOR)])
            greeting = f"Create the first account at {base_url(port)}{path}\n{greeting}"
        scrub()  # in case the last run ended before it could
        serve(host, port, greeting)


def _default_port() -> int:
    """Hosting platforms name theirs in PORT."""
    text = os.environ.get("PORT") or str(DEFAULT_PORT)
    if not text.isdecimal():
        raise StudyError(f"PORT must be a number, not {text!r}.")
    return int(text)
