"""Whether the draws can be trusted, and what they identify."""
