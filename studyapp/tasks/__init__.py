"""What players are asked to do. No Django."""
