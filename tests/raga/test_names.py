import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vecraga.errors import AmbiguousRaga, UsageError
from vecraga.raga.catalogue import ragas
from vecraga.raga.names import display_name, parse_tradition, resolve, typo_hint

seeded = settings(derandomize=True, deadline=None, database=None)


@pytest.mark.parametrize(
    ("key", "spellings"),
    [
        ("carnatic/todi", "Thodi;tōḍi;Hanumatodi;HANUMA THODI;Carnatic Todi;carnatic/todi"),
        ("hindustani/todi", "Miyan ki Todi;तोड़ी;Todi (Hindustani);Raag Miyan-ki-Todi"),
        ("carnatic/ritigaula", "Reethi Gowla;Rītigauḷa;reetigoula;Reethigowlai"),
        ("carnatic/shankarabharanam", "Sankarabharanam;Shankarabharana;शंकराभरणम्;Śankarābharaṇaṁ"),
        ("carnatic/mohanam", "Mohana;Mohanam ragam;Raga Mohanam;मोहनम्"),
        ("carnatic/kanada", "Kanada;Kaanada;Kānaḍa"),
        ("carnatic/kannada", "Kannada;Kannadaa;Kannaḍa"),
        ("carnatic/kapi", "Kapi;Kaapi"),
        ("hindustani/kafi", "Kafi;Kaafi;Kaphi;काफी"),
        ("carnatic/nata", "Nattai;Naata;Natta"),
        ("carnatic/ragavardhini", "Raga Vardhini"),
        ("hindustani/bhairav", "Bhairav;Raag Bhairav;rāg bhairav;राग भैरव"),
        ("hindustani/yaman", "Yaman;यमन;raag_yaman"),
        ("hindustani/yamankalyan", "Yaman Kalyan"),
        ("hindustani/darbarikanada", "Darbari;Darbari Kanhra;Darbari Kanada"),
        ("hindustani/desh", "Desh"),
        ("hindustani/shuddhakalyan", "Shuddh Kalyan;Shudh Kalyan;Sudha Kalyan"),
        ("carnatic/hamsadhwani", "Hamsadhwani;Hamsadvani"),
        ("carnatic/behag", "Behag"),
    ],
)
def test_spellings_of_one_raga(key, spellings):
    assert {resolve(spelling).key for spelling in spellings.split(";")} == {key}


@pytest.mark.parametrize("name", ["Todi", "Bhairavi", "Shree", "Kalavati"])
def test_a_name_of_two_different_ragas_needs_its_tradition(name):
    with pytest.raises(AmbiguousRaga, match=r"Carnatic .* or Hindustani .*Give the tradition"):
        resolve(name)
    assert resolve(name, "carnatic").tradition == "carnatic"
    assert resolve(name, "Hindustani").tradition == "hindustani"


def test_a_tradition_does_not_hide_the_other_ones_names():
    assert resolve("Malkauns", "carnatic").key == "hindustani/malkauns"


def test_every_listed_spelling_finds_its_own_raga():
    for raga in ragas():
        for spelling in (raga.name, raga.key, *raga.spellings):
            assert resolve(spelling, raga.tradition) == raga, spelling


def test_an_unlisted_name_is_the_users_own_with_a_hint_for_typos():
    assert resolve("Kalyni") is None
    assert typo_hint("Kalyni") == "Kalyani"
    assert typo_hint("Raag Malkuans") == "Malkauns"
    assert typo_hint("Grandmother's lullaby") is None
    assert display_name("own/My raga/2") == "My raga/2"
    assert display_name("carnatic/todi") == "Todi"


def test_traditions_as_people_write_them():
    assert parse_tradition(" Karnatak ") == "carnatic"
    assert parse_tradition("Hindustani Classical") == "hindustani"
    with pytest.raises(UsageError, match="carnatic or hindustani"):
        parse_tradition("jazz")


@seeded
@given(
    st.sampled_from(ragas()),
    st.sampled_from([str.upper, str.lower, str.title]),
    st.sampled_from(["NFC", "NFD"]),
    st.sampled_from(["", " ", "Raag ", "raga "]),
    st.data(),
)
def test_case_form_and_title_never_change_the_raga(raga, case, form, title, data):
    spelling = data.draw(st.sampled_from((raga.name, *raga.spellings)))
    assert resolve(unicodedata.normalize(form, title + case(spelling)), raga.tradition) == raga


@seeded
@given(st.text(max_size=20))
def test_any_text_is_answered_or_called_ambiguous(text):
    try:
        assert resolve(text) in (None, *ragas())
    except AmbiguousRaga as error:
        assert len(error.candidates) > 1
