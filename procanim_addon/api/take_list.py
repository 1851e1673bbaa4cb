"""Lists earlier bakes, goes back to one, and cleans up."""

from __future__ import annotations

from collections.abc import Iterable

from ..blender.bake import baking, retention
from ..blender.bake import takes as stored
from ..blender.bake.takes import Take
from ..blender.scene import simulation
from ..blender.scene.lookup import Target, require_registered, simulation_of
from ..core.base.errors import InputError, about, unknown
from ..core.cache.bake_folder import Bake
from ..core.solvers.registry import read_manifest


def takes(obj: Target | None = None) -> list[Take]:
    """Return a simulation's bakes, newest first; with no `obj`, all in the file's cache folder."""
    if obj is None:
        require_registered()
        return stored.of_project()
    return stored.of(simulation_of(obj))


def use_take(obj: Target, take: Take | str) -> None:
    """Play another of a simulation's takes. Its settings stay, and so does the take that played.

    The objects that it is solved with go to their takes from the same bake.
    """
    found = simulation_of(obj)
    with about(found.name):
        simulation.require_editable(found)
        if found.session_uid in baking.running:
            raise InputError("it is baking. Wait for that bake, or cancel it.")
        listed = [*stored.of(found, find_users=False), *stored.of_project(find_users=False)]
        bake = Bake(named(take, listed).folder)
        manifest = read_manifest(bake)
        if manifest is None or manifest.kind != found.procanim.kind:
            raise InputError(
                f"the take {bake.folder.name} is damaged, or is not of its kind. Choose another."
            )
        for member, name in stored.of_group(found, bake.folder.name).items():
            if member.session_uid not in baking.running:
                stored.dismiss_unclaimed(member)
                stored.play(member, Bake(bake.folder.parent / name))


def clean_up(chosen: Iterable[Take | str]) -> int:
    """Delete these takes for good, and return their size in bytes.

    Choose them from `takes()`: those whose `unused` is true are not known to serve any file.
    """
    require_registered()
    listed = stored.of_project(find_users=False)
    names = [chosen] if isinstance(chosen, Take | str) else chosen
    to_delete = dict.fromkeys(named(each, listed) for each in names)
    if playing := next((take for take in to_delete if take.in_use), None):
        raise InputError(
            f"The take {playing.name} is in use. Leave it out, or free its simulation."
        )
    for take in to_delete:
        retention.delete_as_asked(Bake(take.folder))
    return sum(take.size for take in to_delete)


def named(take: Take | str, listed: list[Take]) -> Take:
    """Return the listed take with this name, or raise an error that suggests similar ones."""
    by_name, name = {each.name: each for each in listed}, getattr(take, "name", take)
    if name not in by_name:
        raise unknown("take", str(name), by_name)
    return by_name[name]
