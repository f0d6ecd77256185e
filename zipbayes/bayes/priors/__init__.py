"""Which prior each unknown has: the user's, or else a default on the data's scale."""
