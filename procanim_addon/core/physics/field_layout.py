"""How a job stores Blender's force fields. Blender imports this too, so it has no Numba."""

import numpy as np

#: Blender's menus, by property. The job holds the index of a choice.
MENUS = {
    "type": ("FORCE", "WIND", "VORTEX", "TURBULENCE", "HARMONIC", "DRAG"),
    "shape": ("POINT", "LINE", "PLANE"),
    "falloff_type": ("SPHERE", "TUBE", "CONE"),
    "z_direction": ("BOTH", "POSITIVE", "NEGATIVE"),
}
FORCE, WIND, VORTEX, TURBULENCE, HARMONIC, DRAG = range(6)
POINT, LINE, PLANE = range(3)
SPHERE, TUBE, CONE = range(3)
BOTH, POSITIVE, NEGATIVE = range(3)

#: Blender's names of the values that are interpolated between samples, and of those that are not.
#: A Harmonic or a Drag has no Flow, and its column holds their `harmonic_damping` instead.
NUMBERS = (
    *("strength", "flow", "size"),
    *("falloff_power", "distance_min", "distance_max"),
    *("radial_falloff", "radial_min", "radial_max"),
)
SWITCHES = (
    *("apply_to_location", "use_gravity_falloff", "use_global_coords"),
    *("use_min_distance", "use_max_distance", "use_radial_min", "use_radial_max"),
)

# A job with no fields has none of these arrays. There are n fields and s samples.
#: Static, (n, len(MENUS)) int.
CHOICES = "field.choices"
#: Animated, (s, n, 2, 3): each field's location, and its Z axis at any length.
POSES = "field.places"  # The name is part of the job's hash.
#: Animated, (s, n, len(NUMBERS) + len(SWITCHES)).
VALUES = "field.values"

#: One field at one moment, for the kernels.
FIELD = np.dtype(
    [(name, "i4") for name in (*MENUS, "gravitation")]
    + [
        ("seconds", "f4"),  # The moment.
        ("centre", "f4", 3),
        ("drift", "f4", 3),  # The centre's velocity.
        ("axis", "f4", 3),
        ("strength", "f4"),
        ("flow", "f4"),
        ("rest_length", "f4"),
        ("drag", "f4", 3),  # Of a Harmonic or Drag: N·s/m, N·s²/m², and the most N·s/m in all.
        ("falloff", "f4", 3),  # Power, where it starts, and where the field ends.
        ("radial", "f4", 3),  # The same across the axis: m for a tube, degrees for a cone.
        ("eddy_size", "f4"),  # Width of the largest eddies.
        ("anchor", "f4", 3),  # Where their pattern is fixed,
        ("anchor_drift", "f4", 3),  # and that point's velocity.
    ],
    align=True,
)
