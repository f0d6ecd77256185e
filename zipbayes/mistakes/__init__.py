"""The mistakes that EM programs and samplers have in common, and what is said of each."""
