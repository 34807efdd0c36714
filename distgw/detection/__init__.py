"""Tests for a region in which a signal is shifted."""
