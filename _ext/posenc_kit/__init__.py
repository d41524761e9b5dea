"""The course kit: slides, PDFs and archives, made from the site once it is built."""
