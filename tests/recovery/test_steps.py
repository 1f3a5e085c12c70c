"""A build that is stopped whenever anything has been stored ends as one that is left alone."""

from handrail.core.engine.job import Job
from handrail.core.journal.records import Outcome
from handrail.core.journal.transaction import Transaction
from tests.support.builds import repeated, two_rounds
from tests.support.git import git


def test_a_build_stopped_at_every_step_boundary_resumes_to_the_same_result(build, monkeypatch):
    jobs = []

    def then_stop(store):
        def stopping(*args, **kwargs):
            jobs[-1].stopping = True
            return store(*args, **kwargs)

        return stopping

    def remembered(job, *args, create=Job.__init__):
        create(job, *args)
        jobs.append(job)

    monkeypatch.setattr(Job, "__init__", remembered)
    monkeypatch.setattr(Job, "settle", then_stop(Job.settle))
    monkeypatch.setattr(Transaction, "add_step", then_stop(Transaction.add_step))
    card = build.run(two_rounds())

    assert card.outcome is Outcome.PASSED
    assert [(r.score, [c.passed for c in r.checks]) for r in build.rounds] == [
        (4, [False]),
        (8, [True]),
    ]
    assert repeated(build.endpoint.requests) == []
    assert len(build.endpoint.requests) == 13
    assert len(build.journal.runs(card.id)) > 25
    assert len(build.journal.events(card.id, kinds=["document"])) == 5
    assert git(card.workdir, "rev-list", "--count", f"{card.base}..HEAD") == "2"
