"""Any text as one line of Markdown or LaTeX that shows it letter for letter."""

import re

LATEX_SIGNS = str.maketrans(
    {
        **{sign: f"\\{sign}" for sign in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "|": r"\textbar{}",
        "`": r"\`{}",
        '"': "''",
        "±": r"$\pm$",
        "<": "$<$",
        ">": "$>$",
        "–": r"\textendash{}",
    }
)
# An underscore between two letters is plain text in Markdown, and so is an & without its ;.
MARKDOWN_SIGNS = re.compile(r"[\\`*|<>\[\]~$]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)|^[#+-]")


def as_markdown_text(text: str) -> str:
    return MARKDOWN_SIGNS.sub(r"\\\g<0>", _one_line(text))


def as_latex_text(text: str) -> str:
    escaped = re.sub(r"-(?=-)", "-{}", _one_line(text).translate(LATEX_SIGNS))  # not a dash
    escaped = re.sub(r"(?<![^ (\[])-(?=\d)", "$-$", escaped)  # a minus, not a hyphen
    return re.sub(r"^[\[*]", r"{\g<0>}", escaped)  # or it would belong to a \\ before it


def _one_line(text: str) -> str:
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text).split())
