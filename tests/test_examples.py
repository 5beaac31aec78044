import runpy
import sys
from pathlib import Path

import pytest

EXAMPLES = sorted((Path(__file__).parents[1] / "examples").glob("*.py"))


@pytest.mark.parametrize("script", EXAMPLES, ids=lambda path: path.stem)
def test_examples_run_and_print_their_findings(script, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [str(script)])
    runpy.run_path(str(script), run_name="__main__")
    assert any(character.isdigit() for character in capsys.readouterr().out)


def test_commands_stay_functions_when_subpackages_of_their_name_are_imported():
    import sensorplan.conditions.flow
    import sensorplan.layout.rules

    assert callable(sensorplan.layout) and callable(sensorplan.conditions)
