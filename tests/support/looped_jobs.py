"""Turns a rig's job into one that loops."""

from dataclasses import replace

from procanim_addon.core.solvers.registry import KINDS


def looped(job, folder, period):
    """Return the job over so many frames, with a lead-in that is recorded in `folder`."""
    folder.mkdir(exist_ok=True)
    settings, last = job.settings | {"loop": True}, job.frame_start + period - 1
    job = replace(job, settings=settings, frame_end=last, folder=folder / "job")
    return replace(job, settings=settings | {"preroll": KINDS[job.kind].lead_in(job) / job.fps})
