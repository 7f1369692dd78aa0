"""Discrepancy, geometry, projections and statistics: arrays in, numbers out."""
