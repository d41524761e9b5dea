"""Make every part of the kit, with the two languages side by side."""

from concurrent.futures import ProcessPoolExecutor

from posenc_course import book
from posenc_kit import archives, pdf, slides

SITE = book.ROOT / "_build" / "html"
DOWNLOADS = SITE / "downloads"


def make(language: str, library: archives.Files) -> None:
    slides.write(SITE, language)
    pdf.write(SITE, language, DOWNLOADS / f"posenc-{language}.pdf")
    for name, files in (("student", archives.for_students), ("marking", archives.for_marking)):
        archives.write(DOWNLOADS / f"posenc-{name}-{language}.zip", files(language, library))


def main() -> None:
    DOWNLOADS.mkdir(exist_ok=True)
    library = archives.wheel()
    with ProcessPoolExecutor(len(book.LANGUAGES)) as pool:
        for job in [pool.submit(make, language, library) for language in book.LANGUAGES]:
            job.result()
    archive = DOWNLOADS / "posenc-site.zip"
    archives.write(archive, archives.whole_site(SITE, archive))
    for path in sorted(DOWNLOADS.iterdir()):
        print(f"{path.stat().st_size / 1e6:5.1f} MB  {path.relative_to(book.ROOT)}")
