"""Reads graphs and node data from files and objects, and exports results."""
