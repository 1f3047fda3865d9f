"""What a self-label must yield to."""

from collections import defaultdict

from vecraga.audio.windows import Span
from vecraga.library.core.contents import Contents
from vecraga.library.core.label_log import Label, in_force


class PeoplesWord:
    """What people have said of one kind: the names that they use, and where they labelled or cleared."""

    def __init__(self, contents: Contents, kind: str) -> None:
        self.kind = kind
        self.said: dict[str, list[Label]] = defaultdict(list)
        self._refused: dict[str, list[Label]] = defaultdict(list)
        proposed: dict[str, list[Label]] = defaultdict(list)
        for label in contents.logged_labels(kind=kind):
            earlier = proposed[label.recording]
            if label.is_self_label:
                earlier[:] = [*earlier, label] if label.values else []
                continue
            self.said[label.recording].append(label)
            if not label.values:
                self._refused[label.recording] += [old for old in earlier if old.span.overlap_s(label.span)]
            earlier[:] = [old for old in earlier if not old.span.overlap_s(label.span)]
        standing = in_force(label for labels in self.said.values() for label in labels)
        self.names = {label.values for labels in standing.values() for label in labels}
        self.cleared = self.said.keys() - standing.keys()

    def is_silent_on(self, recording: str, span: Span) -> bool:
        return not any(label.span.overlap_s(span) for label in self.said.get(recording, []))

    def refused_name(self, recording: str, span: Span) -> str | None:
        """The self-label that a person cleared here."""
        refused = self._refused.get(recording, [])
        return next((label.values[0] for label in refused if label.span.overlap_s(span)), None)

    def allows(self, label: Label) -> bool:
        has_source = bool(self.names) if self.kind == "content" else label.values in self.names
        return has_source and self.is_silent_on(label.recording, label.span)
