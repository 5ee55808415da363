import pytest

from extraction import ExtractionError
from extraction.models.label_files import read_labels


def read(text, tmp_path, name="labels.txt"):
    (tmp_path / name).write_text(text)
    return read_labels(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "old church\n\ndaisy\n"),
        ("a.txt", "0:old church\n1:daisy"),
        ("a.txt", "1 daisy\n0 old church"),
        ("a.txt", "1. old church\n2. daisy"),
        ("a.tsv", "daisy\t1\nold church\t0"),
        ("a.txt", "old church 0\ndaisy 1"),
        ("a.csv", 'Index;Label\r\n0;"old church"\r\n;\r\n1;daisy\r\n'),
        ("a.yaml", "names:\n  0: old church\n  1: daisy"),
        ("a.txt", "{0: 'old church',\n 1: 'daisy'}"),
        ("a.txt", "n03028079 old church\nn11939491 daisy"),
        ("a.JSON", '{"1": "daisy", "0": "old church"}'),
        ("a.json", '{"daisy": 1, "old church": 0}'),
        ("a.json", '{"0": ["n03028079", "old church"], "1": ["n11939491", "daisy"]}'),
        ("a.json", '{"model_type": "vit", "id2label": {"0": "old church", "1": "daisy"}}'),
    ],
)
def test_every_common_form_gives_the_same_labels(name, text, tmp_path):
    assert read(text, tmp_path, name).names == ["old church", "daisy"]


@pytest.mark.parametrize(
    "lines",
    [
        ["grade 1", "grade 2", "grade 3"],
        ["1 euro", "2 euros", "5 cents"],
        ["0", "1", "2"],
        ["normal", "type 1", "stage 2"],
        sorted(f"{number} {letter}" for number, letter in enumerate("abcdefghijk", 1)),
    ],
)
def test_numbers_that_belong_to_the_labels_stay(lines, tmp_path):
    assert read("\n".join(lines), tmp_path).names == lines


@pytest.mark.parametrize(
    ("text", "message"), [("0:a\n0:b", "0 comes twice"), ("0:a\n2:b", "1 is missing")]
)
def test_indices_that_do_not_count_are_refused(text, message, tmp_path):
    with pytest.raises(ExtractionError, match=message):
        read(text, tmp_path)


def test_keys_that_may_be_numbered_folders_are_refused(tmp_path):
    text = str({str(number): f"flower {number}" for number in range(1, 11)})
    with pytest.raises(ExtractionError, match="may be folders"):
        read(text, tmp_path)
