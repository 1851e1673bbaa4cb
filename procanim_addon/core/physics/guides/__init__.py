"""A curve that guides a flow: how a job stores it, and the search for its nearest point."""
