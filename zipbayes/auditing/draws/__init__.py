"""From draws as they were saved to chains of parameter vectors."""
