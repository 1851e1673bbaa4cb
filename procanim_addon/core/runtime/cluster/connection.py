"""The connection to a Dask scheduler. Importing this module does not import Dask."""

from __future__ import annotations

import asyncio
import logging
import pkgutil
import re
import secrets
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass
from operator import call
from typing import Any

from ...base.errors import InputError, ProcAnimError
from ..tasks import Task, Versions
from .task_status import LOST, TOPIC, UNFIT, TaskStatus

_CONNECT_SECONDS, _RECONNECT_SECONDS = 3, 5
#: A scheduler that has answered once may be busy for a while.
_ANSWER_SECONDS = 30
_ADDRESS = re.compile(r"(?:(?:tcp|tls)://)?(?:[\w.-]+|\[[0-9A-Fa-f:.]+\]):(\d{1,5})", re.ASCII)
#: By name, and looked up only on the worker: the scheduler needs no ProcAnim, the workers may
#: have another Python, and here the package may be an extension with another name.
_ENTRY_POINT = "procanim_addon.core.runtime.cluster.dask_worker:run_task"
#: For any Dask command in a message. Without these it lets every network run code on its machine.
PRIVATE_FLAGS = "--host HOST --dashboard-address 127.0.0.1:0"
HOST_ADVICE = "where HOST is that machine's address on a trusted network, or 127.0.0.1."


@dataclass(frozen=True)
class Attempt:
    """One task on one worker."""

    key: str
    worker: str
    future: Any


class Connection:
    """Sends tasks to a cluster's workers, and receives their status as Dask events."""

    def __init__(self, client: Any, address: str) -> None:
        self.address, self._client = address, client
        self._statuses: dict[str, dict[str, Any] | None] = {}
        client.subscribe_topic(TOPIC, self._on_event)

    def _on_event(self, event: tuple[float, dict[str, Any]]) -> None:
        if event[1]["key"] in self._statuses:  # Else it is for another client.
            self._statuses[event[1]["key"]] = event[1]

    @contextmanager
    def _scheduler_errors(self) -> Iterator[None]:
        try:
            yield
        except Exception:  # Dask has many ways to say so, some of them plain Exceptions.
            raise ProcAnimError(
                f"The scheduler at {self.address} stopped answering. Finished work is kept: "
                "start it again and resume."
            ) from None

    def workers(self) -> list[str]:
        """Return the workers' addresses."""
        with self._scheduler_errors():
            return sorted(self._client.nthreads(callback_timeout=_ANSWER_SECONDS))

    def send(self, task: Task, versions: Versions, worker: str) -> Attempt:
        """Start a task on one worker."""
        from dask.task_spec import DataNode
        from dask.task_spec import Task as DaskTask

        key = f"procanim-{secrets.token_hex(16)}"
        self._statuses[key] = None
        # As data, or Dask would take the key for a Dask task that this one depends on.
        arguments = [
            DataNode(None, x) for x in (key, versions.code, versions.blender, asdict(task))
        ]
        function = DaskTask(None, pkgutil.resolve_name, _ENTRY_POINT)
        with self._scheduler_errors():
            future = self._client.submit(call, function, *arguments, key=key, workers=[worker])
        return Attempt(key, worker, future)

    def status(self, attempt: Attempt) -> TaskStatus:
        """Return the latest status of an attempt."""
        event = self._statuses[attempt.key]
        status = TaskStatus(attempt.key) if event is None else _read(event)
        # An outcome is sent as an event, but for one that never got as far as our code.
        if not status.outcome and attempt.future.status == "error":
            with self._scheduler_errors():
                error = attempt.future.exception(timeout=_ANSWER_SECONDS)
            status.outcome, status.text = _explain(error)
        return status

    def cancel(self, attempt: Attempt) -> None:
        """Cancel an attempt. Its worker stops it within a second, and says so."""
        attempt.future.release()

    def has_ended(self, attempt: Attempt) -> bool:
        event = self._statuses[attempt.key]
        return self._client.status != "running" or bool(event and event["outcome"])


def _read(event: dict[str, Any]) -> TaskStatus:
    """Build a status from an event, ignoring fields that only another version knows."""
    return TaskStatus(
        **{name: event[name] for name in TaskStatus.__dataclass_fields__ if name in event}
    )


def _explain(error: BaseException) -> tuple[str, str]:
    """Return the outcome and its text for an error that Dask raised before our code ran."""
    from distributed import KilledWorker

    if isinstance(error, KilledWorker):
        return LOST, ""
    if isinstance(error, ImportError | AttributeError):
        return UNFIT, "lacks ProcAnim, or has an older one. Install this one and restart it."
    return UNFIT, f"cannot run ProcAnim ({error!r})."


def _checked(address: str) -> str:
    match = _ADDRESS.fullmatch(address.strip()) if isinstance(address, str) else None
    if not match or not 0 < int(match[1]) < 65536:
        raise InputError(
            f"{address!r} is not a scheduler's address. Give the one that the scheduler "
            "prints, like tcp://HOST:8786."
        )
    return match[0]


@contextmanager
def connected(address: str) -> Iterator[Connection]:
    """Connect to the scheduler at an address, or refuse with the cause and the fix."""
    address = _checked(address)
    try:
        from distributed import Client
        from distributed.utils import LoopRunner
        from distributed.versions import VersionMismatchWarning
    except ImportError:
        raise InputError(
            "A scheduler needs Dask, which this Python lacks and the extension does not bundle. "
            'In ProcAnim\'s source folder run `pip install ".[cluster]"`, and use that `procanim`.'
        ) from None
    with ExitStack() as cleanup:
        # Dask logs a traceback for each thing that is told here in a sentence.
        for logger in map(logging.getLogger, ("distributed", "distributed.client", "tornado")):
            cleanup.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL + 1)
        try:
            LoopRunner().run_sync(_probe, address)
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", VersionMismatchWarning)  # Only plain values travel.
                client = Client(address, timeout=_RECONNECT_SECONDS, set_as_default=False)
        except OSError:
            raise InputError(
                f"No Dask scheduler answers at {address}. Check the address, or start one with "
                f"`dask scheduler {PRIVATE_FLAGS}`, {HOST_ADVICE}"
            ) from None
        except Exception as error:  # As from TLS without certificates, or a Dask of another age.
            raise InputError(f"Cannot use the scheduler at {address}: {error}") from None
        cleanup.callback(_close, client)
        yield Connection(client, address)


async def _probe(address: str) -> None:
    """Raise unless a scheduler answers. A `Client` would wait for ever on a silent port."""
    from distributed import Security
    from distributed.comm import connect

    options = Security().get_connection_args("client")
    line = await asyncio.wait_for(connect(address, **options), _CONNECT_SECONDS)
    await line.close()


def _close(client: Any) -> None:
    with suppress(OSError):
        client.close(timeout=_CONNECT_SECONDS)
