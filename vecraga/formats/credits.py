"""The singers in an artist tag, as taggers and download sites write it: `A/B`, `A feat. B`, `A - Site.com`."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain

from vecraga.formats.sheets import is_no_value
from vecraga.raga.names import name_key, split_singers

_HOST = r"(?:\w{2,}(?:\.(?i:com|net|org|info|biz|mobi|site|link)|\.(?:in|co|cc|me|io|pk|ws|fm|tv|to))|(?i:songs\.pk))"
_SITE = re.compile(
    r"(?i:\b(?:downloaded )?(?:from|by|at|on) )?"
    # Inside a name, a hyphen joins the site to it: "Asha Bhosle-Site.com". On its own it is "Mr-Site.com".
    rf"((?i:https?://|www\.)[^\s,;)\]}}]+|(?:(?<![\w.] )(?<![\w.])(?:\w+[-.])+)?{_HOST}(?:\.[a-z]{{2}})?\b(?!\.\w))"
)
_BETWEEN_CREDITS = re.compile(r"[;|\\]|[(\[]?\b(?:feat|ft|featuring)\b\.?|\swith\s|\s\+\s", re.IGNORECASE)
# A slash within "AC/DC" or "s/o" belongs to the name.
_SLASHED_NAME_OR_SLASH = re.compile(r"(\b(?:\w\w/\w\w|[sdw]/o)\b)|/", re.IGNORECASE)
_COMMA = re.compile(r",(?![^(]*\))")
_AND = re.compile(r"&|\sand\s", re.IGNORECASE)
_INITIALS = re.compile(r"(?:[A-Z](?:\.\s*|\s+))*[A-Z]\.?|[A-Z]{2}")
_SINGERS_KNOWN_BY_INITIALS = {"kk", "spb", "mlv", "gnb", "tms"}
_SUFFIX = re.compile(r"(?:jr|sr|the)\.?", re.IGNORECASE)
_HONORIFIC = re.compile(r"^(?:pt|pandit|ustad|ust|smt|sri|shri|dr|vidushi|vidwan)\b[.\s]+", re.IGNORECASE)
_VOCAL_ROLE = re.compile(r"[(\[]\s*(?:vocals?|voice)\s*[)\]]", re.IGNORECASE)
_NO_SINGER = re.compile(
    r"^(?:party|chorus|group|others|various|orchestra)$"
    r"|[(\[]\s*(?:violin|mr[iu]dangam|ghatam|kanjira|morsing|tabla|pakhawaj|harmonium|sarangi|tanpura)\b",
    re.IGNORECASE,
)
_WORD_THEN_NAME = re.compile(r"\s*[^\s,.]+,[^,]+")
_MAX_EXAMPLES = 3

_SPLIT = "Artist tags were split into several singers"
_SITES = "Site names were dropped from artist tags"
_COMPOSERS = "Names that the composer tag also holds were not taken as singers"
_OTHERS = "Accompanists and groups were not taken as singers"
_MAYBE_INVERTED = 'Tags that may be one name, as "Surname, Given name", were split (label those files if so)'
_UNSPLIT = "Names that may share a surname were kept as one singer (put ; between them to split them)"


class Credits:
    """Reads artist tags, and remembers what it did to them."""

    def __init__(self, all_tags: Iterable[Mapping[str, str]]) -> None:
        """`all_tags` show who is credited alone, which tells "Mano & Unni Menon" from "Rajan & Sajan Mishra"."""
        self._done: dict[str, list[str]] = defaultdict(list)
        artists = {tags.get("artist", "") for tags in all_tags}
        self._known: set[str] = set()
        self._known = {_key(name) for artist in artists for name in self._names(artist)}

    def singers(self, tags: Mapping[str, str]) -> list[str]:
        artist = tags.get("artist", "")
        names = self._names(artist)
        composers = set(map(_key, self._names(tags.get("composer", ""))))
        others = [name for name in names if _NO_SINGER.search(name)]
        composing = [name for name in names if _key(name) in composers]
        singers = [name for name in names if name not in others + composing]
        for what, examples in {
            _SPLIT: [artist] if len(singers) > 1 else [],
            _MAYBE_INVERTED: [artist] if len(singers) == 2 and _WORD_THEN_NAME.fullmatch(artist) else [],
            _SITES: _SITE.findall(artist),
            _COMPOSERS: composing,
            _OTHERS: others,
            _UNSPLIT: [name for name in singers if _AND.search(name)],
        }.items():
            self._done[what] += examples[:1]
        return singers

    def notes(self) -> list[str]:
        """A line for each kind of change that `singers` made, with the number of files and some examples."""
        return [
            f"{what} in {len(examples)} file(s), such as "
            f"{', '.join(map(repr, list(dict.fromkeys(examples))[:_MAX_EXAMPLES]))}."
            for what, examples in self._done.items()
            if examples
        ]

    def _names(self, tag: str) -> tuple[str, ...]:
        if is_no_value(tag):
            return ()
        text = _VOCAL_ROLE.sub("", _SITE.sub(";", tag))
        text = _SLASHED_NAME_OR_SLASH.sub(lambda found: found[1] or ";", text)
        credits = (
            credit for part in _BETWEEN_CREDITS.split(text) for credit in _split_at_commas(part, self._known)
        )
        names = (name for credit in credits for name in self._split_at_and(credit))
        return split_singers(";".join(name for name in names if not is_no_value(name)))

    def _split_at_and(self, credit: str) -> list[str]:
        names = [name for part in _AND.split(credit) if (name := _trimmed(part))]
        words = [_HONORIFIC.sub("", name).replace(".", ". ").split() for name in names]
        may_share_surname = (
            len(names) == 2
            and len(words[0]) == 1 < len(words[1])
            and not any(_INITIALS.fullmatch(word) for word in chain(*words))
        )
        if not may_share_surname or _key(names[0]) in self._known:
            return names
        completed = " ".join([names[0], *words[1][1:]])
        return [completed, names[1]] if _key(completed) in self._known else [" & ".join(names)]


def _split_at_commas(credit: str, known: set[str]) -> Iterator[str]:
    """A catalogue's "Subbulakshmi, M. S." is one name, and becomes "M. S. Subbulakshmi".

    "Joshi, Bhimsen" looks like "Ranjani, Gayatri", so it is one only if "Bhimsen Joshi" is `known`.
    """
    name = ""
    for part in map(_trimmed, _COMMA.split(credit)):
        first, *rest = map(str.strip, _AND.split(part))
        are_initials = _INITIALS.fullmatch(first) and name_key(first) not in _SINGERS_KNOWN_BY_INITIALS
        if name and are_initials and not _INITIALS.fullmatch(name):
            *earlier, surname = map(str.strip, _AND.split(name))
            name = " & ".join([*earlier, f"{first} {surname}", *rest])
        elif name and part and _key(f"{part} {name}") in known:
            name = f"{part} {name}"
        elif name and _SUFFIX.fullmatch(part):
            name = f"{name}, {part}"
        else:
            yield name
            name = part
    yield name


def _trimmed(name: str) -> str:
    """Without the dashes and the unpaired brackets that splitting leaves at its ends."""
    name = re.sub(r"^[\s)\]}:~*@_–—-]+|[\s(\[{:~*@_–—-]+$", "", name)
    if not re.search(r"[(\[{]", name):
        name = name.rstrip(")]} ")
    return name if re.search(r"\w", name) else ""


def _key(name: str) -> str:
    return name_key(_HONORIFIC.sub("", name))
