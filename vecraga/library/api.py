"""The Python API."""

from vecraga.library import checking, removing
from vecraga.library.browse import browsing, listing, overview
from vecraga.library.core import operations
from vecraga.library.core.folder import LibraryFolder
from vecraga.library.discovery import discovering, group_picture, groups
from vecraga.library.evaluation import evaluating, training
from vecraga.library.export import exporting
from vecraga.library.ingest import ingesting
from vecraga.library.labels import labelling
from vecraga.library.rounds import reviewing, self_labelling
from vecraga.library.search import contours, finding, querying


class Library(LibraryFolder):
    """A folder of analysed recordings and their labels.

    Each method sees the latest commit, and several processes may use one library at once.
    """

    ingest = ingesting.ingest
    query = querying.query
    discover = discovering.discover
    draw_groups = group_picture.draw_groups
    group_map = groups.group_map
    leave_group = groups.leave_group
    groups = groups.last_groups
    plot = querying.plot
    find = finding.find
    label = labelling.label
    label_from = labelling.label_from
    clear_labels = labelling.clear_labels
    rename = labelling.rename
    learn = self_labelling.learn
    review = reviewing.review
    list = listing.list_recordings
    evaluate = evaluating.evaluate
    train_raga = training.train_raga
    list_page = listing.list_page
    export = exporting.export
    info = overview.info
    remove = removing.remove
    recording = browsing.recording_detail
    contour = contours.stored_contour
    open_sound = browsing.open_sound
    undoable = operations.undoable
    undo = operations.undo
    history = operations.history
    check = checking.check

    def __repr__(self) -> str:
        return f"Library({str(self.folder)!r})"
