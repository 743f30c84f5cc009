"""Arrow columns and numpy arrays: reading, hashing, grouping and packing them."""
