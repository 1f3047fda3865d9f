"""Matching names as people spell them: ragas against the catalogue, traditions, and lists of singers."""

import difflib
import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from functools import cache, lru_cache

from vecraga.errors import AmbiguousRaga, UsageError
from vecraga.raga.catalogue import TRADITIONS, Raga, by_key, ragas

OWN_PREFIX = "own/"
"""Starts the key of a raga that the user named and the catalogue lacks."""

_TRADITION_SPELLINGS = {
    "carnatic": ("carnatic", "karnatic", "karnatak", "karnatik", "carnatik", "south indian", "कर्नाटक"),
    "hindustani": ("hindustani", "hindusthani", "north indian", "हिंदुस्तानी", "हिन्दुस्तानी"),
}
_WORD_RAGA = r"(?:r(?:aa?|ā)g(?:a[mṁ]?)?|रागम्|राग)"
_TITLE = re.compile(rf"^{_WORD_RAGA}[\s:_.-]+|[\s_-]+{_WORD_RAGA}$")
_LATIN_VARIANTS = {"ee": "i", "oo": "u", "aa": "a", "ii": "i", "uu": "u", "ow": "au", "ou": "au", "w": "v"}
_DEVANAGARI_VARIANTS = {"ी": "ि", "ू": "ु", "ई": "इ", "ऊ": "उ", "ळ": "ल", "ँ": "ं", "\u093c": ""}
_TYPO_SIMILARITY = 0.8


@lru_cache(maxsize=4096)
def resolve(text: str, tradition: str | None = None) -> Raga | None:
    """The raga meant, or None for a name that the catalogue lacks: the user's own raga.

    `tradition` settles a name that both have; a name that only the other has is still found. The text may
    state its own, as in "Hindustani Todi", "Todi (Hindustani)" and the key "hindustani/todi".
    """
    name, stated = _without_tradition(unicodedata.normalize("NFKC", text).casefold().strip())
    preferred = stated or (parse_tradition(tradition) if tradition else None)
    found = (_matches(name, (preferred,)) if preferred else []) or _matches(name, TRADITIONS)
    if len(found) == 2 and found[0].counterpart == found[1].key:
        # One raga in both traditions: take the one that goes by this very name, else the original.
        return min(found, key=lambda raga: (_bare(raga.name) != _bare(name), raga.borrowed))
    if len(found) > 1:
        raise _ambiguous(text.strip(), found)
    return found[0] if found else None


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
    typed = _phonetic(_TITLE.sub("", text.casefold().strip()))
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


def names_raga(text: str, key: str, tradition: str | None = None) -> bool:
    """Whether `text` is a spelling of the raga with this key. Without `tradition`, "Todi" names both."""
    if key.startswith(OWN_PREFIX):
        return name_key(text) == name_key(display_name(key))
    try:
        raga = resolve(text, tradition or key.partition("/")[0])
    except AmbiguousRaga as ambiguous:
        return key in ambiguous.keys
    return raga is not None and raga.key == key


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


def _matches(name: str, traditions: tuple[str, ...]) -> list[Raga]:
    """The ragas that match under the strictest normalisation that finds any, so listed names stay distinct."""
    for fold in (_bare, name_key, _phonetic, _undoubled):
        for variant in (name, _TITLE.sub("", name)):
            matching = _index(fold).get(fold(variant), [])
            if found := [raga for raga in matching if raga.tradition in traditions]:
                return found
    return []


@cache
def _index(fold: Callable[[str], str]) -> dict[str, list[Raga]]:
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
    name = name_key(name)
    for variant, plain in (_LATIN_VARIANTS | _DEVANAGARI_VARIANTS).items():
        name = name.replace(variant, plain)
    name = re.sub("kanh?a?[dr]a", "kanada", name.replace("ph", "f"))
    name = re.sub("(?<=[kgcjtdpbs])h+", "", name)
    name = re.sub("^sudd?a?", "sudda", name)  # Shuddha, Shuddh, Sudha
    name = re.sub("(?<=[^aeiou])y$", "i", name)
    name = re.sub("[ङञणनम]्(?=.)", "ं", name)
    return re.sub("(?<=a)m$|म्$|ं$", "", name)


def _undoubled(name: str) -> str:
    """With doubled letters collapsed. It is tried last, because Kanada and Kannada are two ragas."""
    return re.sub(r"(.)\1+", r"\1", _phonetic(name))
