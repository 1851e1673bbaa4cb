"""Helpers of run.py, test.py and build.py. They use Python 3.8's standard library alone."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
