import csv
import subprocess
import sys
import unicodedata
from collections import Counter
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from indic_transliteration.sanscript import transliterate

from vecraga.errors import AmbiguousRaga, UsageError
from vecraga.raga.catalogue import ragas
from vecraga.raga.names import display_name, is_ragamalika, parse_tradition, resolve, typo_hint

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
        ("carnatic/kalyani", "கல்யாணி;కల్యాణి;ಕಲ್ಯಾಣಿ;കല്യാണി;কল্যাণী;ராகம் கல்யாணி;కల్యాణి రాగం;Kalyani (கல்யாணி)"),
        ("carnatic/mohanam", "மோகனம்;மோஹனம்;మోహన రాగము;మోహనము;ಮೋಹನ;മോഹനം"),
        ("carnatic/kanada", "கானடா;కానడ"),
        ("carnatic/kannada", "கன்னடா;ಕನ್ನಡ"),
        ("carnatic/darbar", "தர்பார்;ദർബാർ"),
        ("carnatic/ritigaula", "ரீதிகௌளை;രീതിഗൗള;రీతిగౌళ"),
        ("carnatic/hamsadhwani", "ஹம்சத்வனி;హంసధ్వని;ಹಂಸಧ್ವನಿ"),
        ("carnatic/kamavardhani", "Kāmavardani/Pantuvarāḷi;Pantuvarali (Kamavardhini);பந்துவராளி"),
        ("carnatic/todi", "Todi / Hanumatodi"),
        ("carnatic/kumudakriya", "Kumudakriyā;குமுதக்ரியா"),
        ("hindustani/lalit", "ললিত;લલિત;ਲਲਿਤ"),
        ("hindustani/malkauns", "মালকোষ;মালকৌঁস;মালকোশ"),
        ("hindustani/miyankimalhar", "Mia ki Malhar;Miyaan Malhaar;Mian-ka-Malhar;মিয়াঁ কি মল্লার"),
        ("hindustani/bhimpalasi", "Bhimplasi;Bheempalasi;Bhimapalās;ভীমপলশ্রী"),
        ("hindustani/alhaiyabilawal", "Alahaiyā bilāval;Alhaiya Bilaval"),
        ("hindustani/desh", "Mishra Desh;Raag Miśra Deś;मिश्र देश;দেশ"),
        ("hindustani/ahirbhairav", "Aahir Bhairon;Ahir Bhairab"),
        ("hindustani/lalitpancham", "Lalit pañcam;ললিত পঞ্চম"),
        ("hindustani/basantikedar", "Basantī kēdār"),
        ("hindustani/natkamod", "Naṭ kāmōd"),
    ],
)
def test_spellings_of_one_raga(key, spellings):
    assert {resolve(spelling).key for spelling in spellings.split(";")} == {key}


@pytest.mark.parametrize("name", ["Todi", "Bhairavi", "Shree", "Kalavati", "Bhairava", "தோடி", "ভৈরবী"])
def test_a_name_of_two_different_ragas_needs_its_tradition(name):
    with pytest.raises(AmbiguousRaga, match=r"Carnatic .* or Hindustani .*Give the tradition"):
        resolve(name)
    assert resolve(name, "carnatic").tradition == "carnatic"
    assert resolve(name, "Hindustani").tradition == "hindustani"


def test_a_tradition_does_not_hide_the_other_ones_names():
    assert resolve("Malkauns", "carnatic").key == "hindustani/malkauns"


@pytest.mark.parametrize(
    ("name", "hindustani", "carnatic"),
    [
        ("Bhairava", "hindustani/bhairav", "carnatic/bhairavam"),
        ("ಭೈರವ", "hindustani/bhairav", "carnatic/bhairavam"),
        ("Hindola", "hindustani/hindol", "carnatic/hindolam"),
        ("Lalita", "hindustani/lalit", "carnatic/lalita"),
        ("Hindolam", "carnatic/hindolam", "carnatic/hindolam"),
        ("Kedar", "hindustani/kedar", "hindustani/kedar"),
        ("Bhairav", "hindustani/bhairav", "hindustani/bhairav"),
    ],
)
def test_the_tradition_settles_a_sanskrit_ending(name, hindustani, carnatic):
    assert (resolve(name, "hindustani").key, resolve(name, "carnatic").key) == (hindustani, carnatic)


@pytest.mark.parametrize(
    ("name", "tradition"),
    [
        ("Malwi", "hindustani"),
        ("Desh Malhar", "hindustani"),
        ("Vasanta Mukhari", "carnatic"),
        ("Kalyani/Mohanam", None),
        ("Kalyani/Something", None),
        ("Mishra", None),
        ("தாலாட்டு", None),
    ],
)
def test_a_near_name_is_not_taken_for_a_listed_raga(name, tradition):
    assert resolve(name, tradition) is None


@pytest.mark.parametrize("script", ["tamil", "telugu", "kannada", "malayalam", "bengali", "gujarati"])
def test_the_catalogue_in_another_script_never_gives_a_wrong_raga(script):
    found = {}
    for raga in ragas():
        devanagari = next(spelling for spelling in raga.spellings if "अ" <= spelling[0] <= "ह")
        with suppress(AmbiguousRaga):
            found[raga] = resolve(transliterate(devanagari, "devanagari", script), raga.tradition)
    assert {raga.key: other.key for raga, other in found.items() if other not in (raga, None)} == {}
    assert sum(other == raga for raga, other in found.items()) > 0.9 * len(ragas())


def test_the_corpus_spellings(corpus):
    outcomes, others = Counter(), set()
    with (corpus / "names.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            if row["in_catalogue"] == "True":
                raga = resolve(row["name"], row["tradition"])
                outcomes[raga and raga.key == f"{row['tradition']}/{row['raga']}"] += 1
                if raga and raga.key != f"{row['tradition']}/{row['raga']}":
                    others.add(row["name"].lower())
    assert outcomes[True] >= 810
    # The table files each of these under one raga, but it is the name of another.
    assert others == {
        *("ahiri", "asavari", "devagandharam", "hindol", "kafi kanada", "lalita gauri", "yaman", "भूपाल")
    }


def test_names_in_latin_letters_import_no_transliteration():
    code = (
        "import sys; from vecraga.raga.names import resolve, typo_hint; "
        "resolve('Bhimplasi'); resolve('Mine'); typo_hint('Mine'); print('indic_transliteration' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_ragamalikas():
    names = "Rāgamālika;raagamalika;Rāgmalikā;Ragmala;Raga Maligai;Aṣṭa rāg mālikā;Ragamalika - Kapi;ராகமாலிகை;रागमाला"
    assert all(map(is_ragamalika, names.split(";")))
    assert not any(is_ragamalika(spelling) for raga in ragas() for spelling in (raga.name, *raga.spellings))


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
        assert len(error.keys) > 1


@pytest.mark.parametrize(
    ("tradition", "key"),
    [(None, "hindustani/yaman"), ("hindustani", "hindustani/yaman"), ("carnatic", "carnatic/kalyani")],
)
def test_counterparts_named_together_are_a_raga_of_the_catalogue(tradition, key):
    assert resolve("Yaman / Kalyani", tradition).key == key
