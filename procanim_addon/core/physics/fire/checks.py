"""Checks the settings that explosions and smoke share. No Numba here."""

from __future__ import annotations

from ...base.errors import InputError
from ...base.job import Chunk
from ...base.settings import Values
from ..gas.domain import Domain
from .model import FireModel

#: Rounds of diffusion a second, for each cell of resolution. Each is a pass over the grid.
_MAX_DIFFUSION = 100


def check(inputs: Chunk) -> None:
    """Refuse settings that are each in range but make no sense together."""
    settings, domain = inputs.job.settings, Domain.of(inputs.job)
    if "diffusion" in settings:
        _check_constants(settings, domain)


def _check_constants(settings: Values, domain: Domain) -> None:
    """Check the physical constants that an explosion has."""
    model = FireModel(settings)
    for name in ("ignition_temperature", "max_temperature"):
        if settings[name] <= settings["ambient_temperature"] + 1:
            raise InputError(f"{name} is not above ambient_temperature. Raise it, or lower that.")
    excess = 8 * model.diffusion / domain.cell**2 / (_MAX_DIFFUSION * settings["resolution"])
    if excess > 1:
        limit = 0.95 * settings["diffusion"] / excess
        raise InputError(
            f"diffusion is too fast for cells this small. Lower it to {limit:.2g}, "
            "or lower resolution."
        )
