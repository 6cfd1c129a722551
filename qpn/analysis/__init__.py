"""Classical post-processing, as functions of numbers only."""
