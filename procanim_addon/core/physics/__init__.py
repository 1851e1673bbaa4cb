"""What solvers share: colliders, gas, forces, integrators and the particle buffer."""
