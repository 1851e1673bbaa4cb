"""The names of a crowd's own arrays in a job. Areas, ground and clips have theirs elsewhere."""

#: Static, (3,): where the crowd's object stands.
ORIGIN = "origin"
#: Animated, (s, 3), only if there is one: where the leader is.
LEADER = "leader"
#: Animated, (s, p, 3), only if there are any: where the predators are.
PREDATORS = "predators"
