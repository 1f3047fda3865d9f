"""Work on threads."""

from threading import Event

import pytest

from vecraga.runtime.threads import thread_pool


def test_an_interrupt_does_not_wait_for_the_work_in_hand():
    release = Event()
    with pytest.raises(KeyboardInterrupt), thread_pool(1) as pool:
        running, waiting = pool.submit(release.wait, 30), pool.submit(print)
        raise KeyboardInterrupt
    assert waiting.cancelled() and (running.cancelled() or not running.done())
    release.set()
