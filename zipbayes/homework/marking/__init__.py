"""One student's answers, marked against the right outcomes and explained by the wrong ones."""
