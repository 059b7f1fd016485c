"""Combinations of SNPs that go with a phenotype: the search by HGDE, the exhaustive scan and their tests."""

from biofs.epistasis._findings import Findings, Goal
from biofs.epistasis._genotypes import MISSING, Genotypes
from biofs.epistasis._hgde import HGDE
from biofs.epistasis._scan import scan, scan_is_quick

__all__ = ["HGDE", "MISSING", "Findings", "Genotypes", "Goal", "scan", "scan_is_quick"]
