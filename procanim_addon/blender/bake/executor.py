"""Runs errands and waits for them: one after another here, or side by side on a cluster."""

from __future__ import annotations

import importlib
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Protocol

import bpy

from ...core.base import release
from ...core.base.errors import InputError
from ...core.base.progress import Notifier, Reporter
from ...core.runtime.cluster.connection import connected
from ...core.runtime.cluster.dispatch import Cluster
from ...core.runtime.tasks import Errand, ErrandRun, Terms
from .blends import open_scene


class Crew(Protocol):
    def run(self, errands: Sequence[Errand], progress: Reporter, notify: Notifier) -> list[Any]:
        """Their results, in order. They must not depend on each other, and must bear repeating."""


def perform(errand: Errand, progress: Reporter, notify: Notifier) -> Any:
    """Do an errand in this Blender, whose open file makes way for the errand's if that has one."""
    module, _, function = errand.task.partition(":")
    task = getattr(importlib.import_module(f"...{module}", __package__), function)
    with bpy.context.temp_override(scene=open_scene(errand.blend, errand.scene, errand.trusted)):
        return task(progress=progress, notify=notify, **errand.arguments)


class _Local:
    def run(self, errands: Sequence[Errand], progress: Reporter, notify: Notifier) -> list[Any]:
        return [self._run(errand, progress, notify) for errand in errands]

    def _run(self, errand: Errand, progress: Reporter, notify: Notifier) -> Any:
        run = ErrandRun(errand, bpy.app.binary_path)
        try:
            while True:
                going = run.poll()
                for note in run.notes():
                    notify(note)
                for task in run.tasks():
                    progress(task)
                if not going:
                    return run.result
                time.sleep(0.05)
        finally:
            run.stop()


@contextmanager
def hired(scheduler: str | None = None) -> Iterator[Crew]:
    """Enter it before any work, so that a scheduler that does not answer is refused at once."""
    if scheduler is None:
        yield _Local()
    else:
        with on_cluster(scheduler) as cluster:
            yield cluster


@contextmanager
def on_cluster(scheduler: str) -> Iterator[Cluster]:
    if not bpy.data.filepath:
        raise InputError(
            "The workers cannot see a file that is not saved. Save it on storage that they share."
        )
    with connected(scheduler) as connection:
        yield Cluster(connection, terms())


def terms() -> Terms:
    """What this Blender has."""
    return Terms(release.digest(), "{}.{}".format(*bpy.app.version))
