"""Helpers of run.py, test.py and build.py. All but `manual` need only Python 3.8's own library."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
