"""Holds every estimator to a known truth, by simulation: python -m benchmarks.figures"""
