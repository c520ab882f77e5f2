import pytest

from sequester.cli import app
from sequester.errors import Refusal


def test_code_on_a_base_is_not_sent_without_its_command():
    arguments = ["submit", "haze/detect/test", "--base=python", "--add=code", "--name=a", "--external-data=none"]
    with pytest.raises(Refusal, match="say what to run"):
        app(arguments, standalone_mode=False)
