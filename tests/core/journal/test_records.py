from handrail.core.journal.records import Usage


def test_usage_adds_up_field_by_field():
    total = Usage(1, 2, 3, 0.5, 4.0, 1) + Usage(10, 20, 30, 0.25, 40.0, 2)
    assert total == Usage(11, 22, 33, 0.75, 44.0, 3)


def test_one_unknown_cost_makes_the_sum_unknown_and_leaves_the_tokens():
    assert Usage(1, cost=None) + Usage(2, cost=0.5) == Usage(3, cost=None)
    assert Usage(2, cost=0.5) + Usage(1, cost=None) == Usage(3, cost=None)
