"""Names in Indian scripts, as Latin letters."""

import re
import unicodedata

NORTHERN_SCRIPTS = ("devanagari", "bengali", "gurmukhi", "gujarati")
"""These write an a at the end of a word that is not spoken."""

_INDIAN_LETTERS = re.compile("[\u0900-\u0d7f]+")
_SCRIPTS = (*NORTHERN_SCRIPTS, "oriya", "tamil", "telugu", "kannada", "malayalam")
"""In the order of their Unicode blocks, which have 128 characters each."""
# What the library has no rule for: nuktas, joiners, and Malayalam's and Bengali's letters for a bare consonant.
_PLAIN_FORMS = str.maketrans(
    dict.fromkeys("\u093c\u09bc\u0a3c\u0abc\u0b3c\u0cbc\u200c\u200d", "")
    | {"ൺ": "ണ്", "ൻ": "ന്", "ർ": "ര്", "ൽ": "ല്", "ൾ": "ള്", "ൗ": "ൌ", "ৎ": "ত্"}
)


def script_of(text: str) -> str | None:
    """The first Indian script in the text."""
    found = _INDIAN_LETTERS.search(text)
    return _SCRIPTS[(ord(found[0][0]) - 0x900) // 128] if found else None


def to_latin(text: str) -> str:
    """In ISO 15919. Tamil has one letter for k, kh, g and gh, and so on, and any of them may come out."""
    if not script_of(text):
        return text
    from indic_transliteration.sanscript import transliterate  # slow to import, and seldom needed

    plain = unicodedata.normalize("NFC", text).translate(_PLAIN_FORMS)
    return _INDIAN_LETTERS.sub(lambda word: transliterate(word[0], script_of(word[0]), "iso"), plain)
