"""A whole class: from a quiz's export to the gradebook."""
