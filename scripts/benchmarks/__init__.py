"""The cases of scripts/benchmark.py, one module per subject, and its tables and chart."""
