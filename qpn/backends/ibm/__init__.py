"""IBM Quantum devices. Only `journal` and `packing` can be imported without the ibm extra."""
