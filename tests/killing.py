"""Kills real processes at random moments while they change a library: `python killing.py LIBRARY CLIPS KILLS`.

Each victim is forked from this process, which has loaded everything already, and says what it has finished.
"""

import os
import random
import signal
import sys
import time
from pathlib import Path

from states import InlinePool, state_of

from vecraga import Library
from vecraga.operations import intake


def change_for_ever(library, clips, number, say):
    paths = [
        entry
        for location in library.state().locations().values()
        for entry in location.paths
        if "voice" in entry
    ]
    while True:
        number += 1
        choice = random.random()
        if choice < 0.25:
            library.ingest(random.choice(clips))
        elif choice < 0.4:
            library.label(paths[0], tonic=100 + number % 200)
        elif choice < 0.5:
            library.remove(paths[0])
            library.undo()
        # Two labels in one commit: both or neither must be there.
        library.label(paths[:2], singer=f"Singer {number}")
        say(number)


def main(folder, clips, kills):
    intake.LocalPool = InlinePool
    random.seed(0)
    library, finished = Library(folder), 0
    library.ingest(clips[0])
    for kill in range(kills):
        reading, writing = os.pipe()
        if (victim := os.fork()) == 0:
            random.seed(kill)
            try:
                change_for_ever(
                    Library(folder), clips, 1000 * kill, lambda n, to=writing: os.write(to, b"%d " % n)
                )
            finally:
                os._exit(3)
        os.close(writing)
        time.sleep(random.uniform(0, 0.2))
        os.kill(victim, signal.SIGKILL)
        assert os.waitstatus_to_exitcode(os.waitpid(victim, 0)[1]) == -signal.SIGKILL
        with open(reading) as said:  # noqa: PTH123
            finished = max([finished, *map(int, said.read().split())])
        state_of(folder)
        if library.history()[-1].command == "remove":
            library.undo()
        assert library.check().ok
        numbers = [int(label.values[0].split()[1]) for label in library.state().logged_labels(kind="singer")]
        assert all(numbers.count(number) == 2 for number in numbers[-4:])
        assert not finished or finished in numbers
    assert library.ingest(clips).ok
    print(finished, len(library.list()))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sorted(Path(sys.argv[2]).iterdir()), int(sys.argv[3]))
