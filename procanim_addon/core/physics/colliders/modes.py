"""The modes of `swept_spheres.collide`."""

#: Respond as each collider's settings say: bounce, slide with friction, stick or die.
BOUNCE = 0
#: Slide without friction, whatever the colliders' surface settings.
SLIDE = 1
#: A sphere cast, which moves nothing. Of `sphere_rows`, HIT_TIME gets the clear fraction of the
#: path, HIT_VELOCITY the surface's velocity and ANCHOR what was hit; HIT_NORMAL, HIT_HEIGHT and
#: HIT_FRICTION are set too.
CAST = 2
