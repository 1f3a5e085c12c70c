from dataclasses import asdict, replace

from handrail.core.journal.records import Usage
from handrail.core.settings.schema import Budget, Endpoint, Settings


def test_records_compare_and_hash_by_their_fields_and_type():
    assert {Usage(1), Usage(1), replace(Usage(1), steps=2)} == {Usage(1), Usage(1, steps=2)}
    assert Usage(1) != Usage(2)
    assert Budget() != asdict(Budget())


def test_a_record_shows_its_fields_but_no_secret():
    shown = repr(Settings(endpoint=Endpoint(url="http://localhost/v1", key="hunter2")))
    assert "endpoint=Endpoint(url='http://localhost/v1', key_env=''" in shown
    assert "hunter2" not in shown
