"""Documents and scripts from templates. Unlike Django, Jinja drops lines that hold only a tag."""

from collections.abc import Mapping

from django.conf import settings
from django.template.defaultfilters import date, pluralize
from jinja2 import Environment, FileSystemLoader


def render_text(template: str, context: Mapping[str, object]) -> str:
    """Not HTML, so nothing is escaped."""
    environment = Environment(
        loader=FileSystemLoader(settings.ASSET_DIR / "templates"),
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(date=date, pluralize=pluralize)
    return environment.get_template(template).render(context)
