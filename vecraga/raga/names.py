"""Matching names as people spell them: ragas against the catalogue, traditions, and lists of singers."""

import difflib
import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, lru_cache

from vecraga.errors import AmbiguousRaga, UsageError
from vecraga.raga.catalogue import TRADITIONS, Raga, by_key, ragas
from vecraga.raga.scripts import NORTHERN_SCRIPTS, script_of, to_latin

OWN_PREFIX = "own/"
"""Starts the key of a raga that the user named and the catalogue lacks."""

_TRADITION_SPELLINGS = {
    "carnatic": ("carnatic", "karnatic", "karnatak", "karnatik", "carnatik", "south indian", "कर्नाटक"),
    "hindustani": ("hindustani", "hindusthani", "north indian", "हिंदुस्तानी", "हिन्दुस्तानी"),
}
_WORD_RAGA = r"(?:r(?:aa?|ā)gh?(?:a(?:[mṁ]u?)?)?|रागम्|राग)"
_TITLE = re.compile(rf"^{_WORD_RAGA}[\s:_.-]+|[\s_-]+{_WORD_RAGA}$")
_MISHRA = re.compile(r"^(?:mi[sś]h?ra?|मिश्र)[\s_-]*")
"""Marks a freer rendering, which has the key of the raga itself."""
_LATIN_VARIANTS = {"ee": "i", "oo": "u", "aa": "a", "ii": "i", "uu": "u", "ow": "au", "ou": "au", "w": "v"}
_DEVANAGARI_VARIANTS = {"ी": "ि", "ू": "ु", "ई": "इ", "ऊ": "उ", "ळ": "ल", "ँ": "ं", "\u093c": ""}
_TYPO_SIMILARITY = 0.8

type _Fold = Callable[[str], str]
"""Makes spellings equal that differ only in some way."""


@lru_cache(maxsize=4096)
def resolve(text: str, tradition: str | None = None) -> Raga | None:
    """The raga meant, or None for a name that the catalogue lacks: the user's own raga.

    `tradition` settles a name that both have; a name that only the other has is still found. The text may
    state its own, as in "Hindustani Todi", "Todi (Hindustani)" and the key "hindustani/todi".
    """
    name, stated = _without_tradition(unicodedata.normalize("NFKC", text).casefold().strip())
    preferred = stated or (parse_tradition(tradition) if tradition else None)
    found = _candidates(name, preferred) or _shared_candidates(name, preferred)
    if len(found) == 2 and found[0].counterpart == found[1].key:
        # One raga in both traditions: take the one that goes by this very name, else the original.
        return min(found, key=lambda raga: (_bare(raga.name) != _bare(name), raga.borrowed))
    if len(found) > 1:
        raise _ambiguous(text.strip(), found)
    return found[0] if found else None


def is_ragamalika(text: str) -> bool:
    """Whether this names a piece in several ragas, as "Rāgamālika", "Ragmala" and "Navarāgamālikā" do."""
    return bool(re.search("r[gk]ml(?:i[gk]|$)", _phonetic(to_latin(text)).replace("a", "")))


def parse_tradition(text: str) -> str:
    """The entry of `TRADITIONS` that is meant."""
    typed = " ".join(text.casefold().split()).removesuffix(" music").removesuffix(" classical")
    for tradition, spellings in _TRADITION_SPELLINGS.items():
        if typed in spellings:
            return tradition
    raise UsageError(f"{text!r} is not a tradition. Use carnatic or hindustani.")


def typo_hint(text: str) -> str | None:
    """The name of the catalogue's raga that an unlisted name comes close to."""
    index = _index(_phonetic)
    typed = _phonetic(_TITLE.sub("", to_latin(text).casefold().strip()))
    close = difflib.get_close_matches(typed, index, n=5, cutoff=_TYPO_SIMILARITY)
    # Near misses often tie, and the raga that is performed more is then the likelier.
    scored = [
        (difflib.SequenceMatcher(None, spelling, typed).ratio(), raga.prior, raga.name)
        for spelling in close
        for raga in index[spelling]
    ]
    return max(scored)[2] if scored else None


def display_name(key: str) -> str:
    """What users see for a catalogue key, or for "own/NAME"."""
    return key.removeprefix(OWN_PREFIX) if key.startswith(OWN_PREFIX) else by_key(key).name


@cache
def unambiguous_name(key: str) -> str:
    """The raga's name, with its tradition where the name alone would not resolve to that raga."""
    name = display_name(key)
    with suppress(AmbiguousRaga):
        if key.startswith(OWN_PREFIX) or ((found := resolve(name)) and found.key == key):
            return name
    return f"{key.partition('/')[0].title()} {name}"


def is_name_of(text: str, key: str, tradition: str | None = None) -> bool:
    """Whether `text` is a spelling of the raga with this key. Without `tradition`, "Todi" names both."""
    if key.startswith(OWN_PREFIX):
        return name_key(text) == name_key(display_name(key))
    try:
        raga = resolve(text, tradition or key.partition("/")[0])
    except AmbiguousRaga as ambiguous:
        return key in ambiguous.keys
    return raga is not None and raga.key == key


def share_a_name(one: Raga, other: Raga) -> bool:
    """Whether either's name is a spelling of the other. Quicker than `resolve`, which indexes every raga."""
    return any(
        _phonetic(first.name) in map(_phonetic, (second.name, *second.spellings))
        for first, second in ((one, other), (other, one))
    )


def name_key(name: str) -> str:
    """Equal for names that differ only in case, spaces, punctuation or Latin accents.

    The vowel signs of Indian scripts are kept.
    """
    return re.sub("[\u0300-\u036f]", "", _bare(name))


def split_singers(text: str) -> tuple[str, ...]:
    """The singers in `A; B`, each once, as first typed. Commas and "&" belong to a name."""
    singers: dict[str, str] = {}
    for name in unicodedata.normalize("NFC", text).split(";"):
        if key := name_key(name):
            singers.setdefault(key, " ".join(name.split()))
    return tuple(singers.values())


def _ambiguous(text: str, candidates: list[Raga]) -> AmbiguousRaga:
    options = " or ".join(f"{raga.tradition.title()} {raga.name}" for raga in candidates)
    one_tradition = len({raga.tradition for raga in candidates}) == 1
    fix = "Use one of those spellings." if one_tradition else "Give the tradition: carnatic or hindustani."
    return AmbiguousRaga(f"{text!r} could be {options}. {fix}", [raga.key for raga in candidates])


def _without_tradition(name: str) -> tuple[str, str | None]:
    for tradition in TRADITIONS:
        # "Carnatic Kapi" is Kapi; Karnataka Kapi, another raga, is spelled with its final a.
        rest = re.sub(rf"^{tradition}[\s/:_-]+|[\s,_-]*[(\[]?\b{tradition}[)\]]?$", "", name)
        if rest != name:
            return rest, tradition
    return name, None


def _candidates(name: str, preferred: str | None) -> list[Raga]:
    name_alone = _TITLE.sub("", name)
    for spelling, folds, traditions in _attempts(name, preferred):
        if found := _matches(spelling, folds, traditions):
            return found
    rest = _MISHRA.sub("", name_alone)
    return _candidates(rest, preferred or "hindustani") if rest != name_alone else []


def _shared_candidates(name: str, preferred: str | None) -> list[Raga]:
    """The ragas that every name fits in "Kamavardhani/Pantuvarali" or "Bhupali (Bhoop)".

    Of counterparts, as in "Yaman / Kalyani", the one in the preferred tradition, or else the first.
    """
    parts = [part.strip() for part in re.split(r"[/()]", name) if part.strip()]
    if len(parts) < 2:
        return []
    first, *others = (_candidates(part, preferred) for part in parts)
    if shared := [raga for raga in first if all(raga in found for found in others)]:
        return shared
    pair = [(raga, other) for raga in first for other in others[0] if raga.counterpart == other.key]
    return [max(pair[0], key=lambda raga: raga.tradition == preferred)] if pair and len(others) == 1 else []


def _attempts(name: str, preferred: str | None) -> Iterator[tuple[str, tuple[_Fold, ...], tuple[str, ...]]]:
    """Spellings of the name, the surest first, each with the folds to try and the traditions to look in."""
    close, own = (_phonetic, _undoubled), (preferred,) if preferred else TRADITIONS
    yield name, (_bare, name_key, *close), own
    if preferred == "hindustani":
        yield _without_final_a(name), close, own
    yield name, (_bare, name_key, *close), TRADITIONS

    # A loose match is too weak to overrule the tradition: the Hindustani Malwi is not Malavi.
    script, latin = script_of(name), to_latin(name)
    strict, loose = ((_as_in_tamil,), _loosely_as_in_tamil) if script == "tamil" else (close, _loose)
    shortened = _without_final_a(latin), (*strict, loose), ("hindustani",)
    if script in NORTHERN_SCRIPTS and latin.endswith("a") and not preferred:
        yield shortened
    yield latin, strict, own
    # In Latin letters, Carnatic names keep their vowels: Kalyni is a slip, which gets a hint.
    yield latin, (loose,), tuple(tradition for tradition in own if script or tradition == "hindustani")
    if preferred != "carnatic":
        yield shortened
    yield latin, strict, TRADITIONS


def _without_final_a(name: str) -> str:
    """Bhairava is Sanskrit for the Hindustani Bhairav. The reverse does not hold: Kedar is not Kedaram."""
    return _TITLE.sub("", name).removesuffix("a")


def _matches(name: str, folds: tuple[_Fold, ...], traditions: tuple[str, ...]) -> list[Raga]:
    """The ragas that match under the strictest fold that finds any, so listed names stay distinct."""
    for fold in folds:
        for variant in (name, _TITLE.sub("", name)):
            matching = _index(fold).get(fold(variant), [])
            if found := [raga for raga in matching if raga.tradition in traditions]:
                return found
    return []


@cache
def _index(fold: _Fold) -> dict[str, list[Raga]]:
    index: dict[str, list[Raga]] = {}
    for raga in ragas():
        for spelling in {fold(spelling) for spelling in (raga.name, *raga.spellings)}:
            index.setdefault(spelling, []).append(raga)
    return index


def _bare(name: str) -> str:
    """Without case, spaces and punctuation."""
    return re.sub(r"[\s._'’()\u200b-\u200d\u2010-\u2015-]", "", unicodedata.normalize("NFD", name.casefold()))


def _phonetic(name: str) -> str:
    """Without the differences between transliterations, as in Thodi, Reethigowla and Mohana(m)."""
    name = name_key(unicodedata.normalize("NFD", name.casefold()).replace("r\u0325", "ri"))
    for variant, plain in (_LATIN_VARIANTS | _DEVANAGARI_VARIANTS).items():
        name = name.replace(variant, plain)
    name = re.sub("kanh?a?[dr]h?a", "kanada", name.replace("ph", "f"))
    name = re.sub("(?<=[kgcjtdpbs])h+", "", name)
    name = re.sub("^sudd?a?", "sudda", name)  # Shuddha, Shuddh, Sudha
    name = re.sub("^miy?a[mn]?(?:k[ia])?(?=mal|to|sar)", "miyanki", name)
    name = _with_one_nasal(name)
    name = re.sub("(?<=[^aeiou])y$", "i", name)
    name = re.sub("[ङञणनम]्(?=.)", "ं", name)
    return re.sub("(?<=a)mu?$|म्$|ं$", "", name)


def _undoubled(name: str) -> str:
    """With doubled letters collapsed. It is tried last, because Kanada and Kannada are two ragas."""
    return _single(_phonetic(name))


def _single(name: str) -> str:
    return re.sub(r"(.)\1+", r"\1", name)


def _loose(name: str) -> str:
    """Also without what the northern languages vary: b and v, and an unspoken a, as in Bhimpalasi, Bhimplasi."""
    name = _undoubled(name).replace("v", "b").replace("z", "j")
    name = re.sub("bairo?[ou]n$", "bairab", name)
    name = re.sub("(?<=...)kos$", "kauns", name)
    return _single(_without_inner_a(name))


def _as_in_tamil(name: str) -> str:
    """Without what Tamil script does not tell apart, such as k and g, and without the vowels that it adds."""
    name = _phonetic(name).translate(str.maketrans("gdbjch", "ktpssk"))
    name = re.sub("ai$", "a", re.sub(r"([^n])\1+", r"\1", name))
    return re.sub("(?<=[^aeiou])i(?=[ry])", "", name)


def _loosely_as_in_tamil(name: str) -> str:
    return _without_inner_a(_as_in_tamil(name).replace("sy", "s"))  # Jyoti is written Joti


def _without_inner_a(name: str) -> str:
    """Without each a that stands between consonants after the first syllable."""
    first_syllable = re.match("[^aeiou]*[aeiou]*", name)
    cut = first_syllable.end() if first_syllable else 0
    return _with_one_nasal(name[:cut] + re.sub("(?<=[^aeiou])a(?=[^aeiou])", "", name[cut:]))


def _with_one_nasal(name: str) -> str:
    """Indian scripts have one sign for m and n before a consonant: Hamsa, Hansa."""
    return re.sub("m(?=[^aeiouym])", "n", name)
