"""The gates that attach a label to the inputs: from a table, by arithmetic or as a series."""
