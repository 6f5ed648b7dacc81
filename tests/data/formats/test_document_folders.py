import pytest

from spmdp_gym import InputError
from spmdp_gym.data.formats.document_folders import list_examples


def make(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).touch()
    return folder


def test_partners_are_found_by_name_and_stray_files_are_passed_over(tmp_path, caplog):
    make(tmp_path, "input/b.v2.HTM", "input/e\u0301.txt", "target/b.v2.XML", "target/é.xml")
    make(tmp_path, "input/.DS_Store", "input/._b.html", "target/Thumbs.db", "target/é.xml~")
    make(tmp_path, "input/logo.png")
    pairs = [(source.name, target.name) for source, target in list_examples(tmp_path)]
    assert pairs == [("b.v2.HTM", "b.v2.XML"), ("e\u0301.txt", "é.xml")]
    assert [message.split(": ")[-1] for message in caplog.messages] == ["logo.png."]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ([], "has no folder input/"),
        (["input/a.xml"], "has no folder target/"),
        (["input/.DS_Store", "target/a.xml"], "input: no documents here"),
        (["input/a.xml", "input/b.html", "target/a.xml"], r"b\.html: has no partner"),
        (["input/a.xml", "target/a.xml", "target/b.xml"], r"b\.xml: has no partner"),
        (["input/a.xml", "input/a.html", "target/a.xml"], "have the same name"),
    ],
)
def test_a_folder_with_a_fault_is_refused(tmp_path, names, message):
    with pytest.raises(InputError, match=message):
        list_examples(make(tmp_path, *names))
