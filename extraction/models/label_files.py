"""Files of class labels, as people keep them: one a line, with indices, or as JSON."""

import ast
import json
import re
from collections.abc import Mapping
from pathlib import Path

from extraction.errors import ExtractionError
from extraction.models.labels import Labels

MAX_BYTES = 20 * 2**20
WORDNET_ID = re.compile(r"n\d{8}")
# Where a table of indices and labels lies within a larger file, as in a hub model's config.json.
TABLE_KEYS = ("id2label", "label_names", "class_to_idx", "idx_to_class", "label2id")
LIST_KEYS = ("labels", "classes", "names", "class_names", "categories")
LINE_FORMS = [
    re.compile(r"\"?(?P<index>\d{1,9})\"?\s*(?P<separator>[:,;=|\t]|\.?\s)\s*(?P<label>\S.*)"),
    re.compile(r"(?P<label>.*?\S)\s*(?P<separator>[:,;=|\t]|\s)\s*(?P<index>\d{1,9}),?"),
]
Numbered = list[tuple[int, str]]


def read_labels(path: Path) -> Labels:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"it exceeds the limit of {MAX_BYTES >> 20} MB")
        text = path.read_text(encoding="utf-8-sig").strip()
        if path.suffix.lower() == ".json":
            return labels_in(json.loads(text))
        if text.startswith(("{", "[")) and text.endswith(("}", "]")):
            return labels_in(ast.literal_eval(text))  # as Python prints a list or a dict
        return _with_wordnet_ids(_names_in_lines(text))
    except (OSError, ValueError, TypeError, SyntaxError, RecursionError, MemoryError) as error:
        raise ExtractionError(f"Cannot read the labels in {path}: {error}.") from error


def labels_in(content: object) -> Labels:
    """From a list, or a mapping from index to label or from label to index."""
    if isinstance(content, Mapping):
        for key in (*TABLE_KEYS, *LIST_KEYS):
            if isinstance(content.get(key), Mapping | list):
                return labels_in(content[key])
        if all(isinstance(value, int) for value in content.values()):
            names = _in_order([(index, str(label)) for label, index in content.items()])
        elif all(str(key).isdecimal() for key in content):
            names = _in_order([(int(key), _text_of(label)) for key, label in content.items()])
            _refuse_folder_numbers([str(key) for key in content])
        else:
            raise ValueError("neither its keys nor its values are the classes' indices")
    elif isinstance(content, list | tuple):
        names = [_text_of(label) for label in content]
    else:
        raise ValueError("it holds neither a list nor a mapping")
    return _with_wordnet_ids(names)


def _refuse_folder_numbers(keys: list[str]) -> None:
    """As in the cat_to_name.json of Flowers-102, whose second output is the class "10"."""
    if min(map(int, keys)) == 1 and sorted(keys) != sorted(keys, key=int):
        raise ValueError(
            "its keys count from 1, so they may be folders, which training sorts as 1, 10, 2; "
            "list the labels in the order of the outputs, or count from 0"
        )


def _text_of(label: object) -> str:
    if isinstance(label, list | tuple) and all(isinstance(part, str) for part in label):
        return " ".join(label)  # Keras keeps ["n03028079", "church"]
    if not isinstance(label, str):
        raise ValueError(f"the label {label!r:.40} is not text")
    return label


def _names_in_lines(text: str) -> list[str]:
    lines = [line.strip() for line in text.splitlines() if line.strip(" \t,;")]
    for form in LINE_FORMS:
        rows = lines if len(lines) < 3 or form.fullmatch(lines[0]) else lines[1:]  # a title line
        matches = [match for line in rows if (match := form.fullmatch(line))]
        if not rows or len(matches) < len(rows):
            continue
        numbered = [(int(match["index"]), match["label"].strip("\"',; ")) for match in matches]
        is_table = all(match["separator"].strip(". ") for match in matches)
        if is_table or _are_indices(numbered, rows, has_title=len(rows) < len(lines)):
            return _in_order(numbered)
    return lines


def _are_indices(numbered: Numbered, rows: list[str], has_title: bool) -> bool:
    """Whether numbers that only a space sets apart are no part of the labels, as in "grade 2"."""
    indices = [index for index, _ in numbered]
    first = 0 if has_title else min(min(indices), 1)
    counts = sorted(indices) == list(range(first, first + len(indices)))
    is_sorted_as_text = indices != sorted(indices) and rows == sorted(rows) and rows[0][0].isdigit()
    are_distinct = len({label for _, label in numbered}) > len(rows) / 2
    return counts and are_distinct and not is_sorted_as_text


def _in_order(numbered: Numbered) -> list[str]:
    """The indices count from 0 or from 1, each once."""
    ordered = sorted(numbered)
    first = min(ordered[0][0], 1) if ordered else 0
    for expected, (index, _) in enumerate(ordered, first):
        if index != expected:
            problem = f"{index} comes twice" if index < expected else f"{expected} is missing"
            raise ValueError(f"the index {problem}")
    return [label for _, label in ordered]


def _with_wordnet_ids(names: list[str]) -> Labels:
    """Where each label is "n03028079 church", a folder may be named for either."""
    parts = [re.split(r"[\s,:]+", name, maxsplit=1) for name in names]
    if parts and all(len(part) == 2 and WORDNET_ID.fullmatch(part[0]) for part in parts):
        return Labels([name for _, name in parts], [wordnet_id for wordnet_id, _ in parts])
    return Labels(names)
