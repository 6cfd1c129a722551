"""The only doors to a target. Each counts every copy, query and example."""
