"""The course kit: notebooks, slides, PDFs and archives, made from the chapters and exercises.

Nothing here imports Sphinx, so Binder can write the exercise notebooks without it.
"""
