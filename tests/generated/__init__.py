"""The files that are generated from the code. `make generated` writes them, and a test keeps them current.

The modules here hold layout. What a page says comes from help texts, descriptions, docstrings and comments.
"""
