"""The mathematics of the learning problems. Nothing here builds or runs a circuit."""
