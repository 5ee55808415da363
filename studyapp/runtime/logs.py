"""Keeping private links and addresses out of the log."""

import logging
import re


class HideTokens(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return re.sub(r"/(p|join)/[\w-]{20,}", r"/\1/…", super().format(record))


def no_address(_request: object) -> None:
    """Tells django-axes that a request has none."""
