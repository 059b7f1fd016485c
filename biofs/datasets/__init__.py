"""Bundled and simulated data."""

from biofs.datasets._bundled import leukemia
from biofs.datasets._simulate import simulate_array, simulate_counts
from biofs.datasets._simulate_snps import simulate_snps

__all__ = ["leukemia", "simulate_array", "simulate_counts", "simulate_snps"]
