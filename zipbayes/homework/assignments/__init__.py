"""What an instructor asks, and on which data."""
