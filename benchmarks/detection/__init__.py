"""Holds the sizing of rounds to a known truth, by simulation: python -m benchmarks.detection"""
