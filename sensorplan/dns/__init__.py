"""Spectral DNS of an open channel, in wall units. docs/simulation.md gives the equations."""
