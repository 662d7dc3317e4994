"""When Celery's loop is woken. The fleet's other tests cover the rest of `celery_compat`."""

from types import SimpleNamespace

from kombu.asynchronous import Hub

from unseat.tasks.app import create_app
from unseat.tasks.celery_compat import _gather_events, _Room


def test_no_task_ends_unseen_however_many_events_are_waiting(redis):
    seen = []
    with create_app(redis.url) as app, app.connection_for_write() as connection:
        dispatcher = app.events.Dispatcher(connection, buffer_group=["task"])
        hub = Hub()
        consumer = SimpleNamespace(hub=hub, event_dispatcher=dispatcher)
        _gather_events(consumer, on_event=lambda: seen.append("an event"))
        for _ in range(100):
            dispatcher.send("task-succeeded")
        hub.close()
    assert len(seen) == 100


def test_the_loop_is_woken_only_once_a_full_channel_has_room():
    woken, free = [], [1]
    room = _Room(SimpleNamespace(call_soon=woken.append))
    has_room = room.watch(lambda: bool(free))
    assert has_room()
    room.look_again()
    free.pop()
    assert not has_room()
    room.look_again()
    assert not woken
    free.append(1)
    room.look_again()
    assert len(woken) == 1
