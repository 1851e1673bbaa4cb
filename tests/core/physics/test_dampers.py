"""Harmonic and Drag fields on particles, boids and cloth, against closed forms and when stiff."""

import bpy
import numpy as np
import pytest

from procanim_addon import api

pytestmark = [pytest.mark.one_bpy, pytest.mark.usefixtures("scene")]

ONE = {"rate": 0, "burst": 1, "gravity": (0, 0, 0), "lifetime": 9}
CENTRE = np.array([1.0, 0, 0])


def field(kind, **values):
    bpy.ops.object.effector_add(type=kind, location=CENTRE)
    for name, value in values.items():
        setattr(bpy.context.object.field, name, value)
    return bpy.context.object.field


def path(obj, frames=25):
    api.bake(obj, frames=(1, frames))
    return np.array([api.read_frame(obj, frame)["position"] for frame in range(1, frames + 1)])


def test_a_particle_swings_about_a_harmonics_rest_length_as_a_damped_oscillator():
    field("HARMONIC", strength=50, harmonic_damping=0.2, rest_length=0.7)
    x = path(api.add("emitter", **ONE, mass=2, integrator="rk4"))[:, 0, 0]
    t, decay = np.arange(25) / 24, 0.2 * np.sqrt(50) / 2
    swing = np.sqrt(25 - decay**2)
    wave = np.cos(swing * t) + decay / swing * np.sin(swing * t)
    np.testing.assert_allclose(x, 0.3 - 0.3 * np.exp(-decay * t) * wave, atol=1e-4)


@pytest.mark.parametrize("mass", [1, 0.01])
def test_a_drag_slows_a_particle_as_in_the_closed_form(mass):
    field("DRAG", linear_drag=1.5, quadratic_drag=0.5)  # Blender's names are crossed.
    x = path(api.add("emitter", **ONE, mass=mass, velocity=(8, 0, 0), integrator="rk4"))[:, 0, 0]
    slowed = 1 - np.exp(-0.5 / mass * np.arange(25) / 24)
    np.testing.assert_allclose(x, mass / 1.5 * np.log(1 + 3 * 8 * slowed), rtol=2e-3)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("emitter", ONE | {"velocity": (0, 50, 0)}),
        ("emitter", ONE | {"substeps": 1, "field_weight": 1e-2}),
        ("flock", {"count": 1}),
    ],
)
def test_a_stiff_harmonic_holds_a_body_at_its_centre(kind, settings):
    field("HARMONIC", strength=1e6, harmonic_damping=0.5)
    field("DRAG", linear_drag=2)
    assert np.abs(path(api.add(kind, **settings), 49)[-6:] - CENTRE).max() < 0.01


def test_a_stiff_drag_brings_a_flock_to_a_crawl():
    field("DRAG")
    positions = path(api.add("flock", count=20, spawn_speed=10, field_weight=1e5))
    assert np.abs(positions[-1] - positions[0]).max() < 0.3


def cloth(**settings):
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=4, y_subdivisions=4, location=(1, 0, 1))
    return api.add("springs", obj=bpy.context.object, mass=1, air_resistance=False, **settings)


@pytest.mark.parametrize("weight", [4, 1000])
def test_cloth_falls_at_the_terminal_speed_of_a_drag(weight):
    field("DRAG", linear_drag=2, quadratic_drag=0)
    z = path(cloth(drag=0, field_weight=weight))[:, :, 2].mean(axis=1)
    assert 24 * (z[-2] - z[-1]) == pytest.approx(np.sqrt(9.81 / (2 * weight)), rel=0.02)


@pytest.mark.parametrize("strength", [60, 1e6])
def test_cloth_hangs_from_a_harmonic_by_its_weight_over_the_strength(strength):
    field("HARMONIC", strength=strength, shape="PLANE", harmonic_damping=float(strength < 100))
    z = path(cloth(), 37)[-4:, :, 2]
    np.testing.assert_allclose(z, -9.81 / strength, atol=3e-3)
