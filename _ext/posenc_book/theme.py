"""Our templates, styles and scripts, on top of the book theme."""

from typing import Any

from sphinx.application import Sphinx
from sphinx.config import Config

from posenc_course.book import EXT


def add_paths(_app: Sphinx, config: Config) -> None:
    config.templates_path = [str(EXT / "templates"), *config.templates_path]
    config.html_static_path = [*config.html_static_path, str(EXT / "static")]
    config.html_favicon = str(EXT / "static" / "favicon.svg")


def guard_storage(_app: Sphinx, _page: str, _name: str, context: dict[str, Any], _: Any) -> None:
    """The meta tags are all that comes before the theme's first script."""
    script = (EXT / "templates" / "storage.js").read_text(encoding="utf-8")
    context["metatags"] = f"{context.get('metatags', '')}<script>{script}</script>"


def setup(app: Sphinx) -> None:
    app.connect("config-inited", add_paths, priority=600)
    app.connect("html-page-context", guard_storage)
    app.add_css_file("book.css", priority=900)
    app.add_css_file("pictures.css", priority=900)
    app.add_js_file("language.js", loading_method="defer")
    app.add_js_file("controls.js", loading_method="defer")
    app.add_js_file("pictures.js", loading_method="defer")
    app.add_js_file("explorer.js", loading_method="defer")
    app.add_js_file("atlas.js", loading_method="defer")
