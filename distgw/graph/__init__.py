"""The graph type, and the ways to read, convert and generate one."""
