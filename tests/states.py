"""What a library holds, in a form that can be compared; and ingesting without worker processes."""

from concurrent.futures import Future

from vecraga import Library


def state_of(folder):
    """Reads every row that the library points at, so a half-written commit cannot go unnoticed."""
    if not Library(folder).exists:
        return None
    state = Library(folder).state()
    recordings, labels, locations = state.recordings(), state.labels(), state.locations()
    items = state.items(recordings.values())
    windows = [state.windows(recordings.values(), kind) for kind in state.pipeline.tables]
    held = {
        id_: (
            locations[id_].paths,
            labels.get(id_, []),
            [item.tonic_hz for item in items[id_]],
            [len(found[id_].spans) for found in windows if id_ in found],
        )
        for id_ in recordings
    }
    return held, sorted(state.settings)


def songs(library):
    """Each item's start, end, title and raga label."""
    return [
        (round(item.start_s, 1), round(item.end_s, 1), item.title, item.raga and item.raga.value)
        for entry in library.list()
        for item in entry.items
    ]


CATALOGUED = [(0, 34, "One", "Kalyani"), (34, 70, "Two", "Mayamalavagaula"), (70, 104, "Three", "Mohanam")]


class InlinePool:
    """Runs each job at once, in this process."""

    size = 1

    def __init__(self, size):
        pass

    def submit(self, function, *args):
        future = Future()
        try:
            future.set_result(function(*args))
        except Exception as error:
            future.set_exception(error)
        return future

    def progress(self):
        return iter(())

    def stop(self):
        pass
