from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handrail.core.base.errors import HandrailError
from handrail.hands.schedule import Mark, Schedule, mark_at, next_run, read_schedule


def at(text):
    return datetime.fromisoformat(text).timestamp()


def occurrences(schedule, start, number):
    mark, times = Mark(at(start)), []
    for _ in range(number):
        times.append(next_run(schedule, mark))
        mark = mark_at(schedule, times[-1] + 0.5)
    zone = ZoneInfo(schedule.timezone)
    return [datetime.fromtimestamp(time, zone).strftime("%d %H:%M%z") for time in times]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0  7,19 * * *", Schedule("0 7,19 * * *")),
        ("9:30", Schedule("30 9 * * *")),
        ("@Daily", Schedule("0 0 * * *")),
        ("900", Schedule(interval=900)),
        ("every 15m", Schedule(interval=900)),
        ("2 hours", Schedule(interval=7200)),
        ("1.5", Schedule(interval=1.5)),
    ],
)
def test_a_schedule_reads_in_each_spelling_and_from_its_own_rule(text, expected):
    assert read_schedule(text) == read_schedule(expected.rule) == expected


@pytest.mark.parametrize(
    ("text", "zone", "message"),
    [
        ("0 25 * * *", "UTC", "has hour 25; hours run from 0 to 23"),
        ("24:61", "UTC", "has minute 61"),
        ("0 0 31 2 *", "UTC", "bad day-of-month"),
        ("0 0 * * funday", "UTC", "bad day-of-week"),
        ("* * * *", "UTC", "five cron fields"),
        ("0", "UTC", "from 1 second to a year"),
        ("0 9 * * *", "Europe/Berln", '"Europe/Berlin"'),
        ("0 9 * * *", "../../etc/passwd", "no time zone"),
    ],
)
def test_a_bad_schedule_names_what_is_wrong(text, zone, message):
    with pytest.raises(HandrailError, match=message):
        read_schedule(text, zone)


def test_a_zone_reads_in_any_letter_case():
    assert read_schedule("9:00", "america/new york").timezone == "America/New_York"


def test_a_fixed_time_runs_once_in_a_repeated_hour_and_right_after_a_skipped_one():
    schedule = read_schedule("30 2 * * *", "Europe/Berlin")
    autumn = ["24 02:30+0200", "25 02:30+0200", "26 02:30+0100"]
    assert occurrences(schedule, "2026-10-24T00:00+02:00", 3) == autumn
    spring = ["28 02:30+0100", "29 03:00+0200", "30 02:30+0200"]
    assert occurrences(schedule, "2026-03-28T00:00+01:00", 3) == spring


def test_a_start_within_the_repeated_hour_does_not_bring_back_its_first_pass():
    schedule = read_schedule("30 2 * * *", "Europe/Berlin")
    assert occurrences(schedule, "2026-10-25T02:10+01:00", 1) == ["26 02:30+0100"]


def test_an_hourly_schedule_runs_in_both_passes_of_a_repeated_hour():
    schedule = read_schedule("0 * * * *", "Europe/Berlin")
    hours = ["25 02:00+0200", "25 02:00+0100", "25 03:00+0100"]
    assert occurrences(schedule, "2026-10-25T01:30+02:00", 3) == hours


def test_a_change_of_zone_neither_repeats_nor_loses_a_day():
    berlin, york = (read_schedule("9:00", zone) for zone in ("Europe/Berlin", "America/New_York"))
    westwards = mark_at(berlin, at("2026-06-01T09:00:01+02:00"))
    assert next_run(york, westwards) == at("2026-06-02T09:00-04:00")
    eastwards = mark_at(york, at("2026-06-01T09:00:01-04:00"))
    assert next_run(berlin, eastwards) == at("2026-06-02T09:00+02:00")


def test_local_follows_the_zone_of_the_machine(monkeypatch):
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    due = next_run(read_schedule("9:00", "local"), Mark(at("2026-06-01T10:00+09:00")))
    assert due == at("2026-06-02T09:00+09:00")


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.sampled_from(["*/20 * * * *", "30 2 * * *", "0 0,2,3 * * *", "15 * * * sun", "every 7m"]),
    st.sampled_from(["UTC", "Europe/Berlin", "America/Santiago", "Australia/Lord_Howe"]),
    st.sampled_from(["2026-03-28", "2026-04-04", "2026-09-05", "2026-10-03", "2026-10-24"]),
    st.floats(0, 3 * 86_400),
)
def test_after_a_run_nothing_is_due_however_much_was_missed(rule, zone, day, downtime):
    schedule, now = read_schedule(rule, zone), at(f"{day}T00:00+00:00") + downtime
    assert now < next_run(schedule, mark_at(schedule, now)) <= now + 7 * 86_400
