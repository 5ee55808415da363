"""A study before anyone plays: its material, pool, dealing, audit and recruiting. No Django."""
