"""Finds text in what runs said, did and printed.

The index only says where to look. Every hit is then read from the record or from the kept output, so an index
that is missing, old or damaged costs time, and changes no answer.
"""
