"""What a self-label must yield to."""

from collections import defaultdict

from vecraga.library.contents import Contents
from vecraga.library.label_log import Label, in_force


class PeoplesWord:
    """What people have said of one kind: the names that they use, and where they labelled or cleared."""

    def __init__(self, contents: Contents, kind: str) -> None:
        self.kind = kind
        said = [label for label in contents.logged_labels(kind=kind) if not label.is_self_label]
        standing = in_force(said)
        self.names = {label.values for labels in standing.values() for label in labels}
        self.cleared = {label.recording for label in said if not label.values} - standing.keys()
        self.spoken_for: dict[str, list[Label]] = defaultdict(list)
        for label in said:
            self.spoken_for[label.recording].append(label)

    def is_silent_on(self, label: Label) -> bool:
        return not any(said.span.overlap_s(label.span) for said in self.spoken_for.get(label.recording, []))

    def allows(self, label: Label) -> bool:
        has_source = bool(self.names) if self.kind == "content" else label.values in self.names
        return has_source and self.is_silent_on(label)
