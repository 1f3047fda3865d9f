"""The Python API."""

from vecraga.library import ingesting, labelling, listing, operations, overview, querying, removing
from vecraga.library.folder import LibraryFolder


class Library(LibraryFolder):
    """A folder of analysed recordings and their labels.

    Each method sees the latest commit, and several processes may use one library at once.
    """

    ingest = ingesting.ingest
    query = querying.query
    label = labelling.label
    label_from = labelling.label_from
    clear_labels = labelling.clear_labels
    rename = labelling.rename
    list = listing.list_recordings
    info = overview.info
    remove = removing.remove
    undo = operations.undo
    history = operations.history

    def __repr__(self) -> str:
        return f"Library({str(self.folder)!r})"
