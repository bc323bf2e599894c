"""Tree-based genetic programming: its settings, and the loop that they steer."""
