import os
import time

import pytest

from vecraga.runtime import jobs
from vecraga.runtime.jobs import Job, JobRunner, LocalPool


def work(task, report):
    if task == "die":
        os._exit(1)
    if task == "hang":
        time.sleep(600)
    if task == "fail":
        raise ValueError("bad file")
    return task.upper()


@pytest.mark.parametrize(
    ("task", "reason"), [("die", "crashed"), ("hang", "no progress"), ("fail", "bad file")]
)
def test_one_bad_job_costs_only_itself(monkeypatch, task, reason):
    monkeypatch.setattr(jobs, "STALLED_AFTER_S", 2)
    results, errors = [], []
    waiting = iter([Job(work, (name,), results.append, errors.append) for name in ["a", task, *"bcdef"]])
    for _ in JobRunner(LocalPool(2)).run(lambda: next(waiting, None)):
        pass
    assert sorted(results) == list("ABCDEF")
    assert [reason in str(error) for error in errors] == [True]
