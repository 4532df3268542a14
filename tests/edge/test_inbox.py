import threading

from facelatch.core.events import Fault
from facelatch.running.inbox import Inbox


def test_a_wait_ends_even_if_its_time_has_run_out_before_it_begins():
    def tick_many_times():
        for _ in range(50_000):
            inbox.put(Fault(0, ""))
            taken.extend([*inbox.take(0), *inbox.take(1e-6)])

    inbox, taken = Inbox(), []
    (thread := threading.Thread(target=tick_many_times, daemon=True)).start()
    thread.join(60)
    assert len(taken) == 50_000
