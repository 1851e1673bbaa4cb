"""What all of ProcAnim stands on: errors, files, settings, jobs, progress and reading text."""
