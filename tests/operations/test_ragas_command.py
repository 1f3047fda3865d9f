import json

import pytest

from vecraga.commands.main import main
from vecraga.raga.catalogue import ragas


@pytest.fixture
def run_ragas(capsys):
    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as stop:
            main(["ragas", *arguments])
        assert stop.value.code == status
        return capsys.readouterr()

    return run


def test_the_catalogue_is_listed_whole_or_by_tradition(run_ragas):
    assert len(run_ragas().out.splitlines()) == 1 + len(ragas())
    lines = run_ragas("--tradition", "Hindustani", "--json").out.splitlines()
    assert {json.loads(line)["tradition"] for line in lines} == {"hindustani"}


def test_one_raga_is_shown_from_any_spelling(run_ragas):
    shown = run_ragas("Mecha", "Kalyani").out
    for fact in (
        "Kalyani (carnatic)",
        "S R2 G3 M2 P D2 N3 S'",
        "melakarta 65",
        "Yaman (hindustani)",
        "कल्याणि",
    ):
        assert fact in shown
    raga = json.loads(run_ragas("Bhoop", "--json").out)
    assert (raga["name"], raga["ascent"], raga["ascent_svaras"]) == (
        "Bhupali",
        [0, 2, 4, 7, 9, 12],
        "S R G P D S'",
    )


def test_a_name_of_two_ragas_shows_both_until_the_tradition_is_given(run_ragas):
    both = run_ragas("Todi")
    assert "Todi (carnatic)" in both.out and "Todi (hindustani)" in both.out and "could be" in both.err
    assert "Todi (carnatic)" not in run_ragas("Todi", "--tradition", "hindustani").out


def test_an_unlisted_name_gets_a_hint(run_ragas):
    answer = run_ragas("Kalyni", "--json")
    assert answer.out == "" and "Did you mean Kalyani?" in answer.err


def test_an_unknown_tradition_is_a_usage_error(run_ragas):
    assert "carnatic or hindustani" in run_ragas("--tradition", "jazz", status=2).err
