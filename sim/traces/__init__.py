"""Measured spectrum: power sweeps and SigMF recordings."""
