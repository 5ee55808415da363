from django import template
from django.template.defaultfilters import linebreaks_filter, urlize
from django.utils.html import format_html

from extraction.shared.method_names import spelled
from studyapp.models import Study
from studyapp.rich_text import render_markdown

register = template.Library()
register.filter(spelled)


@register.filter
def text_of(text: str, study: Study) -> str:
    """One of the study's own texts, as its players see it."""
    html = linebreaks_filter(urlize(text)) if study.has_plain_texts else render_markdown(text)
    return format_html('<div class="prose">{}</div>', html)
