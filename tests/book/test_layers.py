"""The packages in _ext depend one way: the kit on the site, and both on the course."""

import pytest

from posenc_course.book import EXT


@pytest.mark.parametrize(
    ("package", "above"),
    [
        ("posenc_course", "posenc_book"),
        ("posenc_course", "posenc_kit"),
        ("posenc_course", "import sphinx"),
        ("posenc_course", "from sphinx"),
        ("posenc_course", "_build"),
        ("posenc_book", "posenc_kit"),
    ],
)
def test_no_package_names_what_is_built_on_it(package, above):
    files = list((EXT / package).glob("*.py"))
    assert files
    assert [path.name for path in files if above in path.read_text(encoding="utf-8")] == []
