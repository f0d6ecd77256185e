"""Maximum likelihood: EM's steps, the search for the best optimum, and its uncertainty."""
