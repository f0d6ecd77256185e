"""What a maximum-likelihood fit says about its data, and what to try next."""
