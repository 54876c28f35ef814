"""A Glasshive worker that runs models in this interpreter. It needs Python 3.9 and NumPy."""
