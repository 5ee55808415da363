"""Sending a page's form as a browser would, from its markup alone."""

from html.parser import HTMLParser


class _FormReader(HTMLParser):
    def __init__(self):
        super().__init__()
        self.forms, self._open = [], None

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        name, is_box = attributes.get("name"), attributes.get("type") in ("checkbox", "radio")
        if tag == "form":
            self.forms.append({})
        elif tag == "input" and name and ("checked" in attributes or not is_box):
            self._add(name, attributes.get("value", "on" if is_box else ""))
        elif tag in ("textarea", "select"):
            self._open = tag, name
        elif tag == "option" and "selected" in attributes:
            self._add(self._open[1], attributes["value"])

    def handle_data(self, text):
        if self._open and self._open[0] == "textarea":
            self._add(self._open[1], text.removeprefix("\n").replace("\n", "\r\n"))

    def handle_endtag(self, tag):
        if tag in ("textarea", "select"):
            self._open = None

    def _add(self, name, value):
        self.forms[-1].setdefault(name, []).append(value)


def form_in(response, holding):
    """The fields of the first form that has the field `holding`."""
    reader = _FormReader()
    reader.feed(response.text)
    return next(form for form in reader.forms if holding in form)
