"""A model: its recipe, its training, its stored form and the migrations of that."""
