"""What a problem costs, from formulas."""
