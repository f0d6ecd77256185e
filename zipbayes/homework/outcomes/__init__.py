"""What working an exercise gives, rightly and with each known mistake."""
