import pytest

from extraction import ExtractionError
from extraction.models.label_files import read_labels
from extraction.models.labels import Labels, numbered_or_imagenet_labels


@pytest.fixture(scope="module")
def imagenet():
    return numbered_or_imagenet_labels(1000)


@pytest.mark.parametrize(
    ("name", "index"),
    [
        ("english_springer", 217),
        ("English Springer", 217),
        ("ENGLISH-SPRINGER-SPANIEL", 217),
        ("church, church building", 497),
        ("dustcart", 569),
        ("n03028079", 497),
        ("N03028079_church", 497),
        ("497", 497),
        ("0497", 497),
        ("517_crane", 517),
        ("01_church", 497),
    ],
)
def test_a_folder_names_its_class_in_many_ways(imagenet, name, index):
    assert imagenet.index_of(name) == index


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("crane", r"ambiguous.*134 .*517 "),
        ("n03028079_daisy", r"ambiguous.*497 .*985 "),
        ("chruch", r"not a class.*497 \(church"),
        ("springer", r"not a class.*217 "),
        ("1000", "not a class"),
        ("___", "not a class"),
    ],
)
def test_an_ambiguous_or_unknown_name_gets_candidates(imagenet, name, message):
    with pytest.raises(ExtractionError, match=message):
        imagenet.index_of(name)


def test_labels_that_are_numbers_win_over_indices_and_any_script_works():
    labels = Labels(["2", "Église", "0", "猫"])
    assert [labels.index_of(name) for name in ("2", "e\u0301glise", "猫")] == [0, 1, 3]


@pytest.mark.parametrize(
    ("name", "content"), [("a.txt", "\ufeffcat\r\n\r\n dog \r\n"), ("a.JSON", '["cat", "dog"]')]
)
def test_label_files(tmp_path, name, content):
    (tmp_path / name).write_text(content, encoding="utf-8")
    assert read_labels(tmp_path / name).names == ["cat", "dog"]
