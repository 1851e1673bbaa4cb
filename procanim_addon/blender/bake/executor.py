"""Executors run tasks and wait for them: in a second Blender, in this one, or on a cluster."""

from __future__ import annotations

import importlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Protocol

import bpy

from ...core.base import release
from ...core.base.errors import InputError
from ...core.base.progress import Notifier, Reporter
from ...core.runtime.cluster.connection import connected
from ...core.runtime.cluster.dispatch import Cluster
from ...core.runtime.runs import run_to_end
from ...core.runtime.tasks import ADDON, Task, TaskRun, Versions
from .blends import open_scene, start_empty


class Executor(Protocol):
    def run(self, tasks: Sequence[Task], progress: Reporter, notify: Notifier) -> list[Any]:
        """Run tasks and return their results in order.

        The tasks must not depend on each other, and must be safe to repeat.
        """


class SecondBlender:
    """Runs each task in a new Blender on this machine, one after another."""

    def run(self, tasks: Sequence[Task], progress: Reporter, notify: Notifier) -> list[Any]:
        return [run_to_end(TaskRun(task, bpy.app.binary_path), progress, notify) for task in tasks]


class ThisBlender:
    """Runs tasks in this process, which saves starting another. The open file is lost."""

    def run(self, tasks: Sequence[Task], progress: Reporter, notify: Notifier) -> list[Any]:
        results = []
        for task in tasks:
            start_empty()
            results.append(perform(task, progress, notify))
        return results


def perform(task: Task, progress: Reporter, notify: Notifier) -> Any:
    """Call a task's function in this Blender, after opening the task's file if it has one."""
    module, _, name = task.function.partition(":")
    function = getattr(importlib.import_module(f"{ADDON}.{module}"), name)
    with bpy.context.temp_override(scene=open_scene(task.blend, task.scene, task.trusted)):
        return function(progress=progress, notify=notify, **task.arguments)


def run_locally(task: Task, progress: Reporter, notify: Notifier) -> Any:
    """Run one task in a second Blender on this machine, and return its result."""
    return SecondBlender().run([task], progress, notify)[0]


@contextmanager
def for_scheduler(scheduler: str | None) -> Iterator[Executor]:
    """Yield the cluster at this address, or with None the executor of this machine.

    Enter it before any work, so that a scheduler that does not answer is refused at once.
    """
    if scheduler is None:
        yield SecondBlender()
    else:
        with on_cluster(scheduler) as cluster:
            yield cluster


@contextmanager
def on_cluster(scheduler: str) -> Iterator[Cluster]:
    """Connect to a Dask scheduler, and yield its cluster."""
    # The preference binds extensions. The `procanim` command has no preferences to turn it on in.
    if ADDON.startswith("bl_ext.") and not bpy.app.online_access:
        raise InputError(
            "A scheduler is reached over the network, and Blender is offline. Start Blender with "
            "--online-mode, or turn on Allow Online Access in Preferences > System > Network."
        )
    if not bpy.data.filepath:
        raise InputError(
            "The workers cannot see a file that is not saved. Save it on storage that they share."
        )
    with connected(scheduler) as connection:
        yield Cluster(connection, versions())


def versions() -> Versions:
    """Return the versions of ProcAnim and Blender in this process."""
    return Versions(release.digest(), "{}.{}".format(*bpy.app.version))
