import pytest

from spmdp_gym import InputError
from spmdp_gym.data.text import read_text

NAME, SHOWN = "é\x1b[2J\n\u202e.txt", r"é\x1b[2J\n\u202e.txt"


def test_a_file_name_cannot_control_the_terminal_through_an_error_or_a_notice(tmp_path, caplog):
    with pytest.raises(InputError) as error:
        read_text(tmp_path / NAME)
    (tmp_path / NAME).write_bytes(b"caf\xe9\x1b[0m")
    read_text(tmp_path / NAME)
    for message in (str(error.value), *caplog.messages):
        assert message.startswith(f"{tmp_path}/{SHOWN}") and message.isprintable()
    assert len(caplog.messages) == 1
