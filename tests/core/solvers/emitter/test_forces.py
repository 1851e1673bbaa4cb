"""Free flight, against closed forms, brute force and SciPy."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from procanim_addon.core.solvers.emitter.layout import MASS
from procanim_addon.core.solvers.emitter.pair_forces import pair_forces
from support.emitter_rig import WEIGHTLESS, Rig, pose

ORDERS = {"euler": 1, "symplectic": 1, "midpoint": 2, "rk4": 4}
GRAVITY = np.array([0, 0, -9.81])


def fall(rate, wind=(0, 0, 0), start=(3, 1, 4), t=1):
    terminal = wind + GRAVITY / rate
    fading = (start - terminal) * np.exp(-rate * t)
    return terminal * t + (start - terminal - fading) / rate, terminal + fading


@pytest.mark.parametrize(
    ("integrator", "tolerance"), [*zip(ORDERS, (0.08, 0.08, 3e-3, 1e-5), strict=True)]
)
def test_a_fall_with_drag_and_wind(integrator, tolerance):
    rig = Rig(burst=1, velocity=(3, 1, 4), mass=2, drag=3, wind=(-2, 0, 0), integrator=integrator)
    found = np.concatenate(rig.run(24).exact())
    np.testing.assert_allclose(found, fall(1.5, (-2, 0, 0)), atol=tolerance)


@pytest.mark.parametrize(("integrator", "order"), ORDERS.items())
def test_each_integrator_converges_at_its_order(integrator, order):
    def error(substeps):
        rig = Rig(
            burst=1, velocity=(3, 1, 4), drag=2, integrator=integrator, substeps=substeps, fps=4
        )
        return np.linalg.norm(rig.run(4).exact().positions[0] - fall(2)[0])

    coarse = 2 if order == 4 else 8
    assert np.log2(error(coarse) / error(2 * coarse)) == pytest.approx(order, abs=0.2)


@pytest.mark.parametrize("integrator", ORDERS)
def test_light_particles_get_the_steps_that_they_need(integrator):
    rig = Rig(burst=1, velocity=(3, 1, 4), mass=1e-3, drag=1, integrator=integrator).run(24)
    np.testing.assert_allclose(np.concatenate(rig.exact()), fall(1000), atol=2e-3)


@pytest.mark.parametrize("integrator", ORDERS)
def test_a_charge_circles_at_the_right_radius(integrator):
    field = {"charge": 2, "mass": 0.5, "magnetic_field": (0, 0, 1.5), "integrator": integrator}
    rig = Rig(burst=1, velocity=(3, 0, 1), **field, **WEIGHTLESS)
    path = np.concatenate(list(rig.frames(26)))
    radius = 0.5 * 3 / (2 * 1.5)
    tolerance = 0.04 if ORDERS[integrator] == 1 else 0.002
    np.testing.assert_allclose(np.hypot(path[:, 0], path[:, 1] + radius), radius, rtol=tolerance)
    assert path[-1, 2] == pytest.approx(26 / 24, rel=1e-4)


def test_the_default_integrator_keeps_a_circling_charges_speed():
    rig = Rig(burst=1, velocity=(3, 0, 0), charge=1, magnetic_field=(0, 3, 9), **WEIGHTLESS)
    assert np.linalg.norm(rig.run(480).exact().velocities) == pytest.approx(3, rel=1e-3)


def test_crossed_fields_let_one_speed_through():
    fields = {"electric_field": (0, 6, 0), "magnetic_field": (0, 0, 2), "charge": -1}
    rig = Rig(burst=1, velocity=(3, 0, 0), **fields, **WEIGHTLESS).run(24)
    np.testing.assert_allclose(rig.exact().positions[0], (3, 0, 0), atol=1e-3)


def test_buoyancy_under_and_at_the_surface():
    water = {"fluid_density": 1000, "fluid_level": 7, "radius": 0.1}
    full = 1000 * 4 / 3 * np.pi * 0.1**3
    deep = Rig(burst=1, mass=full / 1.5, integrator="rk4", **water).run(12)
    assert deep.exact().velocities[0, 2] == pytest.approx(0.5 * 9.81 * 0.5, rel=1e-4)
    cap = 1000 * np.pi * 0.05**2 * (0.3 - 0.05) / 3
    afloat = Rig(matrix=pose((0, 0, 7.5)), burst=1, mass=cap, fluid_drag=40, **water).run(120)
    assert afloat.read()["position"][0, 2] == pytest.approx(7.05, abs=1e-3)


def test_a_keyed_force_acts_at_its_own_time():
    rig = Rig(burst=1, gravity=lambda t: (6 * t, 0, 0), integrator="midpoint").run(24)
    np.testing.assert_allclose(np.concatenate(rig.exact())[:, 0], (1, 3), atol=2e-3)


def test_turbulence_scatters_with_the_strength_asked_for():
    start = np.random.default_rng(0).uniform(-30, 30, (4000, 3))
    velocity = Rig.of(start, (0, 0, 0), turbulence=5, **WEIGHTLESS).run(1).exact().velocities
    assert np.sqrt(np.mean(np.sum(velocity**2, axis=1))) * 24 == pytest.approx(5, rel=0.05)


def brute_force(x, strength, reach, softening):
    d = x[:, None] - x[None]
    squares = np.sum(d * d, axis=2, keepdims=True)
    return np.sum(strength * d / (squares + softening**2) ** 1.5 * (squares < reach**2), axis=1)


@pytest.mark.parametrize("count", [2, 17, 1500])
@pytest.mark.parametrize("strength", [0.3, -2])
def test_pair_forces_equal_brute_force(count, strength):
    x = np.random.default_rng(count).normal(0, 0.05 * count**0.4, (count, 3)).astype(np.float32)
    x[-1] = x[0] if count > 2 else x[-1]
    law = {"repulsion": strength, "repulsion_range": 0.7, "softening": 0.05}
    expected = brute_force(x.astype(float), *law.values())
    assert expected.any()
    np.testing.assert_allclose(
        pair_forces(x.T, law).T, expected, atol=1e-5 * np.abs(expected).max()
    )


@pytest.mark.parametrize("integrator", ORDERS)
def test_pair_forces_conserve_momentum(integrator):
    random = np.random.default_rng(1)
    law = {"repulsion": 0.02, "mass_random": 0.8, "integrator": integrator}
    rig = Rig.of(random.normal(0, 0.4, (2000, 3)), (0, 0, 0), **law, **WEIGHTLESS)
    mass = rig.solver.state()["particles"][MASS, :2000]
    momenta = rig.run(12).exact().velocities * mass[:, None]
    assert np.abs(momenta).mean() > 0.5
    assert np.abs(momenta.sum(axis=0)).max() < 1e-6 * np.abs(momenta).sum()


@pytest.mark.parametrize(("integrator", "order"), ORDERS.items())
def test_pair_forces_keep_each_integrators_order(integrator, order):
    x, v = (
        np.array([(1, 0, 0), (-1, 0, 0), (0, 0, 2)]),
        np.array([(0, 1, 0), (0, -1, 0), (1, 0, 0)]),
    )
    law = {"repulsion": -6, "repulsion_range": 100, "softening": 0.8}

    def rates(_, y):
        return np.append(y[9:], brute_force(y[:9].reshape(3, 3), *law.values()))

    exact = solve_ivp(rates, (0, 1), np.append(x, v), rtol=1e-11, atol=1e-11).y[:9, -1]

    def error(substeps):
        rig = Rig.of(x, v, integrator=integrator, substeps=substeps, fps=1, **law, **WEIGHTLESS)
        return np.linalg.norm(rig.run(1).exact().positions.ravel() - exact)

    coarse = 8 if order == 4 else 32
    assert np.log2(error(coarse) / error(2 * coarse)) == pytest.approx(order, abs=0.4)
