"""The languages that the players' pages have been translated into."""

from pathlib import Path

from django.conf import settings
from django.conf.locale import LANG_INFO
from django.utils.translation import to_language

CATALOGUES = "*/LC_MESSAGES/django.mo"


def available_languages() -> dict[str, str]:
    """Code -> name: those that come with the app, and those in the data folder."""
    folders = [Path(__file__).parent / "locale", *map(Path, settings.LOCALE_PATHS)]
    catalogues = [file for folder in folders for file in folder.glob(CATALOGUES)]
    codes = {to_language(file.parents[1].name) for file in catalogues}
    names = {code: info.get("name_local", code) for code, info in LANG_INFO.items()}
    return {code: str(names.get(code, code)) for code in ["en", *sorted(codes)]}
