"""The course as it is written: its chapters and exercises, and the notebooks made of them.

The site and the kit both build on this. It needs neither, nor Sphinx, so Binder can write the
exercise notebooks without them.
"""
