"""Our templates, styles and scripts, on top of the book theme."""

from sphinx.application import Sphinx
from sphinx.config import Config

from posenc_course.book import EXT


def add_paths(_app: Sphinx, config: Config) -> None:
    config.templates_path = [str(EXT / "templates"), *config.templates_path]
    config.html_static_path = [*config.html_static_path, str(EXT / "static")]
    config.html_favicon = str(EXT / "static" / "favicon.svg")


def setup(app: Sphinx) -> None:
    app.connect("config-inited", add_paths, priority=600)
    app.add_css_file("book.css", priority=900)
    app.add_js_file("explorer.js", loading_method="defer")
    app.add_js_file("atlas.js", loading_method="defer")
    app.add_js_file("book.js", loading_method="defer")
