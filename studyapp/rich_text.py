"""A researcher's Markdown as HTML that runs nothing and loads nothing."""

from functools import cache, lru_cache
from urllib.parse import urlsplit

from django.utils.safestring import SafeString
from markdown_it import MarkdownIt

LINK_SCHEMES = ("http", "https", "mailto", "tel")
TOP_HEADING = 2  # below the page's title
LOWEST_HEADING = 6


@lru_cache(maxsize=64)
def render_markdown(text: str) -> SafeString:
    parser = _parser()
    tokens = parser.parse(text)
    outline: list[str] = []  # the open headings, as written: no level is skipped on the page
    for token in tokens:
        if token.type == "heading_open":
            outline = [*(tag for tag in outline if tag < token.tag), token.tag]
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(TOP_HEADING + len(outline) - 1, LOWEST_HEADING)}"
        for child in token.children or ():
            if child.type == "link_open":  # in a new tab, so that the player's page stays
                child.attrs |= {"target": "_blank", "rel": "noreferrer"}
    return SafeString(parser.renderer.render(tokens, parser.options, {}))


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:  # noqa: N802 - the library's name
        try:
            return urlsplit(url).scheme in LINK_SCHEMES
        except ValueError:
            return False


@cache
def _parser() -> MarkdownIt:
    options = {"html": False, "breaks": True, "linkify": True, "xhtmlOut": False}
    return _Parser("commonmark", options).enable("linkify").disable(["image", "code"])
