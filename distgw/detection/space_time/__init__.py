"""Tables of nodes by days."""
