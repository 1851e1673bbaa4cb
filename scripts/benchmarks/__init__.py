"""What scripts/benchmark.py times, one module a subject, and the tables and chart that it makes."""
