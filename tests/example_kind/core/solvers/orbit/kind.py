"""Declares the orbit to the registry. Blender imports this, so it must not import Numba."""

from ...base.settings import COMMON
from ..kind import Kind, by_name
from ..result_types import Points
from . import settings

KIND = Kind(
    name="orbit",
    settings=by_name(settings.SETTINGS + COMMON),
    result=Points(),
    needs=settings.needs,
    check=settings.check,
    revision=1,
    plain_preset="ring",
)
