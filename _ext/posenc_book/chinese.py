"""Build the Chinese half of the site. The English build runs this."""

import argparse
import sys

from jupyter_book.sphinx import build_sphinx

from posenc_course.book import ROOT

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output")
    parser.add_argument("doctrees")
    parser.add_argument("--strict", action="store_true")
    parser.add_argument("--fresh", action="store_true")
    arguments = parser.parse_args()
    result = build_sphinx(
        ROOT,
        arguments.output,
        noconfig=True,
        path_config=ROOT / "_config.yml",
        confoverrides={
            "language": "zh_CN",
            "external_toc_path": (ROOT / "_toc.yml").as_posix(),
            "latex_individualpages": False,
        },
        doctreedir=arguments.doctrees,
        quiet=True,
        freshenv=arguments.fresh,
        warningiserror=arguments.strict,
    )
    sys.exit(result != 0)
