from lookalike_services.store import polling


def test_an_idle_collection_is_looked_at_ever_less_often_and_a_changed_one_at_once(monkeypatch):
    schedule, looks = polling.PollSchedule(), []
    for tick in range(4 * 600):
        monkeypatch.setattr(polling.time, "monotonic", lambda now=tick / 4: now)
        looks += [tick / 4] * schedule.is_due("a", changed_at=0)
    assert looks[:3] == [0, 0.25, 0.5]
    assert looks[-1] - looks[-2] == polling.LONGEST_PAUSE_SECONDS
    assert len(looks) < 70
    assert schedule.is_due("a", changed_at=polling.time.monotonic())
