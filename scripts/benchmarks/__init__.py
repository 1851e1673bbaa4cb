"""The scenes that scripts/benchmark.py times, one module a kind of simulation."""
