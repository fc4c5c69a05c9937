"""The parts of bench/untuned.py."""
