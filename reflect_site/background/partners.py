"""The process that makes model partners' replies. People wait for those, so it doesn't go by the sweep."""

import os
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

from collection.db.process_locks import exclusive
from conversation.partners.replying import are_models_needed, due_work
from reflect_site.background.job_process import IDLE_SECONDS, LOOK_SECONDS, lower_priority, start_child
from reflect_site.background.side_tasks import attempt_and_disconnect

# One process at a time replies, so that no call is paid for twice.
LOCK = "partners"
REPLIES_AT_ONCE = 24  # Each holds a connection to the database.


def start_partners() -> None:
    if are_models_needed():
        with exclusive(LOCK, wait=False) as is_free:
            pass
        if is_free:
            start_child(LOCK, "--partners")


def reply_once() -> None:
    """Does what is due in this process, unless another is at it."""
    with exclusive(LOCK, wait=False) as had:
        for due in due_work() if had else []:
            due.do()


def reply_while_needed() -> None:
    """Stays a while after the last talk, since loading a model takes longer than using it."""
    server, last_needed = os.getppid(), time.monotonic()
    lower_priority()
    under_way: dict[str, Future[None]] = {}
    # A local model takes all the cores for one reply.
    remote, local = ThreadPoolExecutor(REPLIES_AT_ONCE), ThreadPoolExecutor(1)
    with exclusive(LOCK, wait=False) as had, suppress(KeyboardInterrupt), remote, local:
        while had and os.getppid() == server and time.monotonic() - last_needed < IDLE_SECONDS:
            under_way = {name: each for name, each in under_way.items() if not each.done()}
            for due in due_work():
                if due.name not in under_way:
                    pool = local if due.is_local else remote
                    under_way[due.name] = pool.submit(attempt_and_disconnect, due.do)
            if under_way or are_models_needed():
                last_needed = time.monotonic()
            time.sleep(LOOK_SECONDS)
