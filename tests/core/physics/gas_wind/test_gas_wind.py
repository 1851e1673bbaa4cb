"""A baked gas as wind on emitters, springs and flocks."""

import time

import bpy
import numpy as np
import pytest

from procanim_addon import api, cli
from procanim_addon.blender.bake import baking
from procanim_addon.blender.bake.fingerprint import fingerprint
from procanim_addon.blender.base import compat, run_timer
from procanim_addon.blender.kinds import adapters
from procanim_addon.blender.nodes import playback
from procanim_addon.blender.scene import gas_source
from procanim_addon.core.base.errors import ProcAnimError
from procanim_addon.core.cache import grids
from procanim_addon.core.cache.bake_folder import Bake
from procanim_addon.ui.simulation import running
from support import emitter_rig, flock_rig, springs_rig
from support.emitter_rig import WEIGHTLESS, pose, transformed
from support.helpers import empty, frame_files, key, mesh_object, reopen, save, sheet
from support.wind_rig import WIDE, Blown


@pytest.fixture
def blow(tmp_path):
    def blow(rig, wind, **gas):
        Blown(rig, tmp_path, wind if callable(wind) else lambda *_: wind, **gas)
        return rig

    return blow


@pytest.fixture
def felt(blow):
    """The mean air on each of some frames, by the push on particles too heavy to move."""

    def felt(positions, wind, frames=1, strength=1.0, **gas):
        settings = {"mass": 1e6, "drag": 1.0, "integrator": "rk4", "gas_strength": strength}
        rig = blow(emitter_rig.Rig.of(positions, 0, **settings, **WEIGHTLESS), wind, **gas)
        speeds = [rig.exact().velocities, *(rig.run(1).exact().velocities for _ in range(frames))]
        return np.diff(speeds, axis=0) * 24e6

    return felt


class TestSampling:
    def test_a_wind_that_is_linear_in_space_and_time_is_exact_in_a_turned_grid(self, felt):
        matrix, shape = pose((3, -2, 1), (0.3, -0.5, 0.8), (0.5, 0.25, 1)), (5, 9, 3)
        gradient = np.array([[1, 2, 0], [-1, 0.5, 1], [0, -2, 1]])
        positions = np.random.default_rng(0).random((50, 3)) * np.subtract(shape, 1)
        positions = transformed(matrix, [*positions, (0, 0, 0), (4, 8, 2)])

        def wind(at, frame):
            return at @ gradient.T + np.multiply(frame, (1, 0, -2))

        expected = [2 * wind(positions, frame + 0.5) for frame in range(3)]
        found = felt(positions, wind, 3, strength=2.0, matrix=matrix, shape=shape)
        np.testing.assert_allclose(found, expected, atol=0.02)  # The files have 11 bits.

    def test_it_reaches_the_domains_sides_and_is_gone_two_voxels_beyond(self, felt):
        along = np.array([200, 300, 400, 1e9, -200, -350, -400])
        for axis in range(3):
            found = felt(np.outer(along, np.eye(3)[axis]), (8, 0, 0))
            np.testing.assert_allclose(found[0, :, 0], [8, 4, 0, 0, 8, 2, 0], atol=1e-3)

    def test_it_fades_over_one_frame_before_and_after_the_bake(self, felt):
        found = felt((0, 0, 0), (8, 0, 0), 7, last=2, clock=lambda frame: (frame - 2, 1))
        np.testing.assert_allclose(found[:, 0, 0], [0, 4, 8, 8, 4, 0, 0], atol=1e-3)

    def test_a_gas_that_plays_slower_blows_as_slowly_as_it_looks(self, felt):
        def wind(_, frame):
            return 8 * frame, 0, 0

        found = felt((0, 0, 0), wind, 3, fps=48, clock=lambda frame: (frame / 4, 0.25))
        np.testing.assert_allclose(found[:, 0, 0], np.array([1, 3, 5]) / 8, atol=1e-3)

    def test_a_window_moves_and_grows_in_the_background_wind(self, blow, tmp_path):
        settings = {"mass": 1e6, "drag": 1.0, "integrator": "rk4", **WEIGHTLESS}
        positions = [(1, 1, 1), (21, 1, 1), (100, 1, 1), (900, 1, 1)]
        rig = blow(emitter_rig.Rig.of(positions, 0, **settings), (0, 0, 0))
        for frame, (x, voxels) in enumerate([(0, 4), (0, 30), (20, 5), (20, 5)], 2):
            window = np.array((pose((x, 0, 0)), (0, 2, 0), (4, 4, 4)), grids.WIND_WINDOW)
            velocity = np.full((voxels, 3, 3, 3), (8, 0, 0), np.float16)
            grids.write_wind(tmp_path / f"wind_{frame}.npy", grids.Wind(velocity, WIDE, window))
        speeds = [rig.run(frames).exact().velocities for frames in (2, 1, 1, 1)]
        inside = np.array([[1, 0.5, 0], [0.5, 1, 1], [0, 0, 0]]).T[..., None]
        found = np.diff(speeds, axis=0) * 24e6
        expected = inside * (8, 0, 0) + (1 - inside) * (0, 2, 0)
        np.testing.assert_allclose(found[:, :3], expected, atol=1e-3)
        assert not found[:, 3].any()

    def test_a_window_that_is_cut_short_anywhere_is_not_whole(self, tmp_path):
        window, path = np.zeros((), grids.WIND_WINDOW), tmp_path / "wind_0.npy"
        grids.write_wind(path, grids.Wind(np.ones((2, 2, 2, 3), np.float16), WIDE, window))
        assert grids.is_whole_wind(path)
        whole = path.read_bytes()
        for size in range(len(whole)):
            path.write_bytes(whole[:size])
            assert not grids.is_whole_wind(path)

    def test_a_keyed_strength(self, felt):
        found = felt((0, 0, 0), (2, 0, 0), 3, strength=lambda seconds: 24 * seconds)
        np.testing.assert_allclose(found[:, 0, 0], [1, 3, 5], atol=1e-3)

    def test_a_damaged_frame_is_named(self, blow, tmp_path):
        rig = blow(emitter_rig.Rig(burst=1, drag=1.0), (1, 0, 0))
        (tmp_path / "wind_3.npy").write_text("not wind")
        with pytest.raises(ProcAnimError, match="wind of its gas is damaged at frame 3"):
            rig.run(4)


class TestMotion:
    def test_particles_take_on_the_gas_and_the_wind_together(self, blow):
        settings = {"burst": 1, "mass": 2.0, "drag": 3.0, "integrator": "rk4", "wind": (0, 1, 0)}
        rig = blow(emitter_rig.Rig(**settings, **WEIGHTLESS), (6, 0, -2)).run(24)
        np.testing.assert_allclose(
            rig.exact().velocities[0], np.multiply((6, 1, -2), 1 - np.exp(-1.5)), 1e-4
        )

    @pytest.mark.parametrize("faces", [True, False])
    def test_springs_feel_an_even_gas_as_they_feel_wind(self, blow, faces):
        line = np.outer(np.arange(8), (0, 0.2, 0))
        shape = springs_rig.sheet(8) if faces else springs_rig.chain(line)
        settings = {"pins": [0, 7]} | ({"mass": 0.2} if faces else {"topology": "edges", "drag": 2})
        windy = springs_rig.Rig(shape, wind=(6, 0, 8), **settings).run(6).position
        calm = springs_rig.Rig(shape, **settings).run(6).position
        blown = blow(springs_rig.Rig(shape, **settings), (6, 0, 8)).run(6).position
        assert np.abs(calm - windy).max() > 0.3
        np.testing.assert_allclose(blown, windy, atol=1e-3)

    def test_springs_take_the_steps_that_a_gale_needs(self, blow):
        shape, settings = springs_rig.sheet(60, 1.0), {"pins": list(range(60)), "mass": 0.05}
        rigs = (
            springs_rig.Rig(shape, wind=(0, 40, 0), stiffness=1e5, **settings),
            blow(springs_rig.Rig(shape, stiffness=1e5, **settings), (0, 40, 0)),
            springs_rig.Rig(shape, stiffness=1e5, **settings),
        )
        windy, blown, calm = (rig.run(1).solver.state()["numbers"][0] for rig in rigs)
        assert blown == windy < calm / 2

    def test_a_steady_gas_carries_boids_whatever_their_top_speed(self, blow):
        settings = {"count": 40, "max_speed": 2.0, "max_force": 0.0}
        _, own, _ = flock_rig.Rig(**settings).run(24)
        x, v, _ = blow(flock_rig.Rig(**settings), (30, 0, 0)).run(24)
        np.testing.assert_allclose(v[-1] - own[-1], [(30, 0, 0)] * 40, atol=1e-2)
        np.testing.assert_allclose((x[-1] - x[-2]) * 24, v[-1], atol=1e-2)

    @pytest.mark.parametrize(
        ("wind", "clock", "speed"),
        [
            (lambda _, frame: (1.0 * (frame >= 3), 0, 0), None, 15),
            (lambda _, frame: (frame / 16, 0, 0), None, 0.38),
            (lambda *_: (1.0, 0, 0), lambda frame: (frame - 3, 1), 0.9),
        ],
        ids=["sudden", "rising", "the bake begins"],
    )
    def test_boids_bolt_from_a_sudden_gust_only(self, blow, wind, clock, speed):
        rig = flock_rig.Rig(count=200, max_force=0.0, spawn_speed=0.0, gas_recovery=600.0)
        speeds = blow(rig, wind, clock=clock).run(8).velocities[-1, :, 0]
        assert speeds.mean() == pytest.approx(speed, rel=0.15)

    def test_a_blast_scatters_a_flock_and_it_regroups(self, blow):
        def outward(positions, frame):
            away = np.linalg.norm(positions, axis=-1, keepdims=True)
            return positions / away * np.minimum(25, 400 / away**2) * (48 <= frame < 54)

        def flock():
            return flock_rig.Rig(lambda _: (0, 0, 0), count=200, max_speed=6.0, gas_fright=0.0)

        gas = {"matrix": pose((-7.5,) * 3), "shape": (16,) * 3, "last": 56}
        calm, (x, v, _) = flock().run(240).positions, blow(flock(), outward, **gas).run(240)
        spread, usual = (np.linalg.norm(each, axis=2).mean(axis=1) for each in (x, calm))
        assert np.linalg.norm(v, axis=2).max() > 3 * 6
        assert spread[48:100].max() > 3 * usual[48:100].max()
        assert spread[-1] < 1.2 * usual[-1]

    def test_blown_boids_stay_in_their_bounds_and_out_of_colliders(self, blow):
        wall = emitter_rig.Collider("box", pose((7, 0, 0), scale=(0.1, 50, 50)))
        box = {"bounds": [(-9,) * 3, (9,) * 3], "bounds_mode": "bounce"}
        x, *_ = blow(flock_rig.Rig(count=50, colliders=[wall], **box), (40, 40, 0)).run(24)
        assert 6 < x[..., 0].max() < 6.9
        assert 8 < x[..., 1].max() <= 9.001

    @pytest.mark.parametrize("kind", ["emitter", "springs", "flock"])
    def test_a_checkpoint_holds_all_of_a_blown_state(self, blow, kind):
        def start():
            rig = {
                "emitter": lambda: emitter_rig.Rig(
                    burst=20, spread=3.0, normal_speed=1.0, drag=1.0
                ),
                "springs": lambda: springs_rig.Rig(springs_rig.sheet(5)),
                "flock": lambda: flock_rig.Rig(count=20),
            }[kind]()
            return blow(rig, lambda positions, frame: np.sin(positions + frame) * 9)

        whole, resumed = start(), start()
        whole.run(3)
        resumed.solver.restore(whole.solver.state())
        resumed.frame = 3
        whole.run(3), resumed.run(3)
        assert len({rig.solver.outputs()["points"].tobytes() for rig in (whole, resumed)}) == 1


def blast(**settings):
    return api.add("explosion", name="Blast", **{"resolution": 16, "volume": False} | settings)


def dust(gas, **settings):
    """Return particles round the charge. Its name sorts ahead of the gas's."""
    plain = {"rate": 0, "burst": 60, "drag": 5, "gravity": (0, 0, 0), "spread": np.pi}
    obj = api.add("emitter", name="A", gas=gas, velocity=(0, 0, 4), **plain | settings)
    obj.location.z = 1
    return obj


def states(*objects):
    return [api.status(obj).state for obj in objects]


class TestInBlender:
    def test_a_blast_blows_on_every_kind_and_they_follow_its_bakes(self, shot):
        flag = sheet("A Flag", 6)
        flag.location.z = 2
        readers = [
            dust(None, velocity_random=1, drag=20),
            api.add("springs", obj=flag, gravity=(0, 0, 0), mass=0.3),
            api.add("flock", name="A Flock", count=30, spawn_radius=2, max_speed=0.1),
        ]
        gas = blast(particle_count=2000)
        for obj in readers:
            api.update(obj, gas=gas)
        api.bake()
        assert states(gas, *readers) == ["baked"] * 4
        for obj in readers:
            before, after = (api.read_frame(obj, frame)["position"] for frame in (1, 12))
            assert np.linalg.norm(after - before, axis=1).max() > 0.5, obj.name
            (read,) = Bake(api.status(obj).folder).manifest().reads
            assert read.startswith(api.status(gas).folder.name)
        save()
        reopen(shot)
        gas, *readers = (bpy.data.objects[name] for name in ("Blast", "A", "A Flag", "A Flock"))

        api.update(gas, violence=2)
        assert states(*readers) == ["out of date"] * 3
        with pytest.raises(api.InputError, match=r"^'A': its gas 'Blast' is out of date\. Bake"):
            api.bake(readers[0])
        api.update(gas, violence=1, smoke_density=3)
        gas.name = "Renamed"
        api.free(gas)
        assert states(*readers) == ["baked"] * 3
        api.bake(gas, frames=(1, 3))
        assert states(*readers) == ["out of date"] * 3
        folders = [api.status(obj).folder for obj in readers]
        bpy.ops.procanim.bake_all()
        assert states(*readers) == ["baked"] * 3
        assert [api.status(obj).folder for obj in readers] == folders

    def test_the_command_and_the_queue_bake_the_gas_first_and_it_may_be_freed_meanwhile(self, shot):
        reader = dust(None)
        api.update(reader, gas=blast(particle_count=2000))
        save()
        assert cli.main(["bake", str(shot), "--object", "A", "--object", "Blast"]) == 0
        reader, gas = bpy.data.objects["A"], bpy.data.objects["Blast"]
        whole = frame_files(reader)
        api.free()
        running.queue_if_needed([reader, gas])
        while reader.session_uid not in baking.running:
            assert run_timer.tick() is not None, running.errors
        folder = api.status(gas).folder
        api.free(gas)
        assert not folder.exists()
        while run_timer.tick() is not None:
            pass
        assert frame_files(reader) == whole
        assert not (api.status(reader).folder / "job").exists()

    def test_a_gas_that_is_unfit_is_refused(self, shot):
        def refused(message):
            with pytest.raises(api.InputError, match=f"^'A': {message}"):
                api.bake(reader)

        gas = blast(particle_count=2000)
        reader = dust(gas)
        refused(r"its gas 'Blast' is not baked\. Bake that first, or use Bake All")
        run = baking.BakeRun(gas)
        refused("its gas 'Blast' is still baking")
        while run.poll():
            time.sleep(0.01)
        (api.status(gas).folder / "wind_4.npy").unlink()
        refused(r"its gas 'Blast' is only partly baked\. Resume")
        gas.driver_add(playback.input_path(playback.modifier_of(gas), "Speed"))
        refused("its gas 'Blast' has a driver")
        bpy.data.objects.remove(gas)
        refused("its gas 'Blast' was deleted")
        for other in (empty("Other"), api.add("flock", name="Another")):
            api.update(reader, gas=other)
            refused(f"its gas '{other.name}' is not smoke, an explosion or snow")
            assert "not smoke, an explosion" in adapters.of(reader).notices(reader)[0]
        api.update(reader, gas=reader)
        refused("it cannot be its own gas")

    def test_the_wind_follows_the_gas_as_it_plays(self, scene):
        def clock():
            return gas_source.clock(reader, gas, np.array([5.0, 9.0])).tolist()

        gas = blast()
        reader = dust(gas)
        plain = fingerprint(reader)
        api.update(reader, time_offset=7)
        assert (clock(), fingerprint(reader)) == ([[5, 1], [9, 1]], plain)
        api.update(gas, time_offset=2, playback_speed=0.5)
        assert clock() == [[2, 0.5], [4, 0.5]]
        assert fingerprint(reader) != plain
        api.update(reader, time_offset=2, playback_speed=0.5)
        assert (clock(), fingerprint(reader)) == ([[5, 1], [9, 1]], plain)

        api.update(gas, playback_speed=1)
        for frame, offset in ((5, 0), (13, 4)):
            api.update(gas, time_offset=offset)
            gas.keyframe_insert(
                playback.input_path(playback.modifier_of(gas), "Time Offset"), frame=frame
            )
        for point in compat.fcurves(gas)[0].keyframe_points:
            point.interpolation = "LINEAR"
        keyed = fingerprint(reader)
        scene.frame_set(8)
        assert (clock(), fingerprint(reader)) == ([[5, 0.5], [7, 0.5]], keyed)

    def test_the_panel_says_when_nothing_would_feel_the_gas(self, scene):
        gas = blast()
        rope = mesh_object("Rope", [(0, 0, 0), (1, 0, 0)], [(0, 1)])
        numb = [dust(gas, drag=0), api.add("springs", obj=rope, topology="edges", gas=gas)]
        sail = api.add("springs", obj=sheet(), gas=gas, gravity=(0, 0, 0))
        feeling = [dust(gas), sail, dust(None, drag=0)]
        for obj in numb:
            assert "acts through Drag, which is 0" in adapters.of(obj).notices(obj)[0]
        key(numb[0].procanim.emitter, "drag", 1, 0)
        assert not any(adapters.of(obj).notices(obj) for obj in [*feeling, numb[0]])
