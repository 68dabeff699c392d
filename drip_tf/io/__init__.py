"""Reading and writing: tables, images, vectors and the model file."""
