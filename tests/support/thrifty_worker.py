"""Runs in a worker before its work, and gives it the small machine of test_any_setting.py."""

import os
import resource

from procanim_addon.core.base import resources

resources.available_memory = lambda: int(os.environ["PROCANIM_TEST_MEMORY"])
# Far more than that, so that only an estimate which is wrong many times over meets it.
resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
