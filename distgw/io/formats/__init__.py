"""Readers and writers of file formats other than delimited text."""
