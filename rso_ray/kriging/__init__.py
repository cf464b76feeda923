"""Kriging: one model, and two ways to choose its kernel (`gaussian` for the paper's methods, `sparse` for auto)."""
