"""Infill: what a candidate design is worth (`criteria`), and the search for the one worth most (`search`)."""
