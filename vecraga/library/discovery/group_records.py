"""What `discover` reports."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Member:
    """An item of a group, or a passage of one."""

    path: str
    start_s: float
    end_s: float
    recording: str
    similarity: float
    """Its cosine to the middle of the group."""


@dataclass(frozen=True)
class Svara:
    name: str
    share: float


@dataclass(frozen=True)
class Group:
    id: int
    """Never given to other members, so `group:ID` means these or is refused."""
    nearest: str | None
    """The known raga or singer that is most like the group."""
    nearest_key: str | None
    """That raga's key, which tells Carnatic from Hindustani Todi."""
    probability: float | None
    """Of the nearest, averaged over the members."""
    new: bool
    size: int
    duration_s: float
    svaras: list[Svara]
    typical: list[Member]
    """The passages to listen to, each from another item."""
    recordings: list[Member]
    """The items, the most typical first."""
    named: str | None = None
    """The label that most of the members have been given since."""
    outdated: bool = False
    """A member has since been removed or read differently, so the group can no longer be named."""


@dataclass(frozen=True)
class Discovery:
    of: str
    method: str
    clusters: list[Group]
    """The largest first."""
    ungrouped: list[Member]
    """Items that the method put in no group, or that were taken out of one."""
    left_out: dict[str, int]
    """How many items took no part, by reason."""


@dataclass(frozen=True)
class MapPoint:
    path: str
    start_s: float
    end_s: float
    recording: str
    group: int | None
    x: float
    """From 0 to 1, as is `y`. Only nearness means something."""
    y: float
