"""A researcher's Markdown as HTML that runs nothing and loads nothing."""

from functools import cache, lru_cache
from urllib.parse import urlsplit

from django.utils.html import urlize
from django.utils.safestring import SafeString
from markdown_it import MarkdownIt
from markdown_it.token import Token

LINK_SCHEMES = ("http", "https", "mailto", "tel")
NEW_TAB = '<a target="_blank" rel="noreferrer" '  # so that the player's page stays
TOP_HEADING = 2  # below the page's title
LOWEST_HEADING = 6


@lru_cache(maxsize=64)
def render_markdown(text: str) -> SafeString:
    parser = _parser()
    tokens = parser.parse(text)
    _level_headings(tokens)
    for token in tokens:
        _link_bare_addresses(token.children or [])
    html = parser.renderer.render(tokens, parser.options, {})
    return SafeString(html.replace("<a ", NEW_TAB))  # any < of the text itself is escaped


def _level_headings(tokens: list[Token]) -> None:
    """No level is skipped on the page, whichever the text uses."""
    outline: list[str] = []
    for token in tokens:
        if token.type == "heading_open":
            outline = [*(tag for tag in outline if tag < token.tag), token.tag]
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(TOP_HEADING + len(outline) - 1, LOWEST_HEADING)}"


def _link_bare_addresses(line: list[Token]) -> None:
    is_in_link = False
    for token in line:
        if token.type in ("link_open", "link_close"):
            is_in_link = token.type == "link_open"
        elif token.type == "text" and not is_in_link:
            token.type, token.content = "html_inline", urlize(token.content, autoescape=True)


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:  # noqa: N802 - the library's name
        try:
            return urlsplit(url).scheme in LINK_SCHEMES
        except ValueError:
            return False


@cache
def _parser() -> MarkdownIt:
    options = {"html": False, "breaks": True, "xhtmlOut": False}
    return _Parser("commonmark", options).disable(["image", "code"])
