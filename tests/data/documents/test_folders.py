import pytest

from spmdp_gym import InputError
from spmdp_gym.data.documents.folders import list_examples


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


def test_json_files_are_targets_unless_every_input_has_an_xml_one(tmp_path):
    make(tmp_path, "input/a.html", "target/a.JSON")
    assert [target.name for _, target in list_examples(tmp_path)] == ["a.JSON"]
    make(tmp_path, "target/a.xml", "target/notes.json", "targets.csv")
    assert [target.name for _, target in list_examples(tmp_path)] == ["a.xml"]


def test_a_row_names_its_document_with_or_without_extension_and_folder(tmp_path):
    make(tmp_path, "input/a.html", "input/b.v2.txt", "input/e\u0301.xml")
    (tmp_path / "targets.csv").write_text("file,n\ninput\\é.xml,3\nb.v2,2\na.html,1", "utf-8")
    assert [row.record["n"] for _, row in list_examples(tmp_path)] == ["1", "2", "3"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,1\nb,2\nc.html,3", r"targets\.csv, line 4: there is no document 'c\.html'"),
        ("a,1", r"b\.html: has no row in .*targets\.csv"),
        ("a,1\nb,2\na.html,3", r"line 4: a\.html already has a row \(.*line 2\)"),
    ],
)
def test_rows_and_documents_must_match(tmp_path, rows, message):
    (make(tmp_path, "input/a.html", "input/b.html") / "targets.csv").write_text("file,n\n" + rows)
    with pytest.raises(InputError, match=message):
        list_examples(tmp_path)


def test_two_tables_are_one_too_many(tmp_path):
    with pytest.raises(InputError, match="Keep one"):
        list_examples(make(tmp_path, "input/a.html", "targets.csv", "targets.jsonl"))
