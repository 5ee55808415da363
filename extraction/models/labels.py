"""A network's class labels, and which class a folder's name means."""

import difflib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from timm.data.imagenet_info import ImageNetInfo, infer_imagenet_subset

from extraction.errors import ExtractionError
from extraction.shared.file_names import printable


@dataclass(frozen=True)
class Labels:
    names: Sequence[str]  # by class index; synonyms are separated by commas. An encoder has none.
    wordnet_ids: Sequence[str] = ()

    def matches(self, folder_name: str) -> list[int]:
        """The classes meant by a label, WordNet id or index, or by an id or index and a label."""
        return self._by_key.get(_key(folder_name)) or self._by_prefix(folder_name)

    def sole_match(self, folder_name: str) -> int | None:
        matches = self.matches(folder_name)
        return matches[0] if len(matches) == 1 else None

    def is_a_class(self, folder_name: str) -> bool:
        """For an encoder, any name is one."""
        return not self.names or self.sole_match(folder_name) is not None

    def index_of(self, folder_name: str) -> int | None:
        """None for an encoder."""
        if self.is_a_class(folder_name):
            return self.sole_match(folder_name)
        if list(self.names) == [str(index) for index in range(len(self.names))]:
            raise ExtractionError(
                f"{folder_name!r} is not a class of this network, whose {len(self.names)} outputs "
                "have no labels. Give --labels, or name the folder by its index, or give "
                "--encoder if the outputs are features."
            )
        matches = self.matches(folder_name)
        if matches:
            problem = f"{folder_name!r} is ambiguous. It may mean"
        else:
            matches = self._nearest(folder_name)
            problem = f"{folder_name!r} is not a class of this network. The nearest are"
        candidates = "; ".join(self.describe(index) for index in matches)
        raise ExtractionError(f"{problem}: {candidates}. Name the folder by its label or index.")

    def folders_of(self, name: str, index: int | None, folders: Sequence[Path]) -> list[Path]:
        """The folders that are called `name`, or else those that mean class `index`."""
        literal = [folder for folder in folders if name in (folder.name, printable(folder.name))]
        if literal or index is None:
            return literal
        return [folder for folder in folders if self.sole_match(folder.name) == index]

    def folders_of_other_classes(
        self, own: Path, index: int | None, folders: Sequence[Path]
    ) -> list[Path]:
        others = [folder for folder in folders if folder != own and self.is_a_class(folder.name)]
        return [
            folder for folder in others if index is None or self.sole_match(folder.name) != index
        ]

    def describe(self, index: int) -> str:
        if self.wordnet_ids:
            return f"{index} ({self.names[index]}, {self.wordnet_ids[index]})"
        return f"{index} ({self.names[index]})"

    @cached_property
    def _by_key(self) -> dict[str, list[int]]:
        indices = defaultdict(list)
        for index, name in enumerate(self.names):
            forms = [name, *name.split(",")]
            if self.wordnet_ids:
                forms.append(self.wordnet_ids[index])
            for key in dict.fromkeys(_key(form) for form in forms):
                if key:
                    indices[key].append(index)
        return dict(indices)

    def _nearest(self, folder_name: str) -> list[int]:
        """Classes whose names contain or resemble it; failing those, the first few."""
        wanted = _key(folder_name)
        containing = [key for key in self._by_key if wanted in key][:4]
        similar = difflib.get_close_matches(wanted, self._by_key, n=4, cutoff=0.4)
        indices = [index for key in containing + similar for index in self._by_key[key]]
        return list(dict.fromkeys(indices)) or list(range(min(5, len(self.names))))

    def _by_prefix(self, folder_name: str) -> list[int]:
        parts = re.fullmatch(r"\s*(n\d{8}|\d{1,9})(?:[\W_]+(.*))?", folder_name, re.IGNORECASE)
        if not parts:
            return []
        prefix, label = parts.groups()
        named = self._by_key.get(_key(label or ""), [])
        if not prefix.isdigit():
            by_id = self._by_key.get(prefix.lower(), [])
            return by_id if set(by_id) <= set(named) else by_id + named
        if not label:
            return [int(prefix)] if int(prefix) < len(self.names) else []
        # "134_crane" picks one crane; in "01_church" the number only sorts the folders.
        return [int(prefix)] if int(prefix) in named else named


def numbered_or_imagenet_labels(outputs: int) -> Labels:
    """ImageNet's, if there are that many outputs; else the indices."""
    if subset := infer_imagenet_subset({"num_classes": outputs}):
        info = ImageNetInfo(subset)
        wordnet_ids = info.label_names()
        names = [info.label_name_to_description(wnid, detailed=False) for wnid in wordnet_ids]
        return Labels(names, wordnet_ids)
    return Labels([str(index) for index in range(outputs)])


def _key(name: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", name).casefold()))
