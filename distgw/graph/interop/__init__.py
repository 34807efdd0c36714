"""To and from the graphs of other libraries."""
