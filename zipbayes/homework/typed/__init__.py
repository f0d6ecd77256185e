"""Names, numbers and tables as students type them."""
