"""Documents and scripts from templates. Unlike Django, Jinja drops lines that hold only a tag."""

from collections.abc import Mapping

from django.conf import settings
from django.template.defaultfilters import date, pluralize
from jinja2 import Environment, FileSystemLoader

from extraction.shared.escaping import as_markdown_text
from extraction.shared.method_names import spelled


def render_text(template: str, context: Mapping[str, object]) -> str:
    """Not HTML, so nothing is escaped but by the filter `markdown`."""
    environment = Environment(
        loader=FileSystemLoader(settings.ASSET_DIR / "templates"),
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(
        date=date, markdown=as_markdown_text, pluralize=pluralize, quoted=_quoted, spelled=spelled
    )
    return environment.get_template(template).render(context)


def _quoted(markdown: str) -> str:
    """A researcher's text within a document: its headings stay inside it, and its HTML is text."""
    return "\n".join(f"> {line}".rstrip() for line in markdown.replace("<", "&lt;").splitlines())
