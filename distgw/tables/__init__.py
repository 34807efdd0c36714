"""What a table shows of itself, wherever it is kept: its header, and the role of each column."""
