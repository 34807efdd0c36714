"""Uniform spanning trees."""
