"""Short circuits for smooth distributions. `qpn.circuits.loader` is the way in."""
