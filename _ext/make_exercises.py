"""Write each chapter's exercise notebook beside it, for Binder or a clone."""

import nbformat

from posenc_course import book, homework, notebooks

if __name__ == "__main__":
    for language in book.LANGUAGES:
        for chapter in book.chapters():
            path = book.ROOT / "chapters" / language / f"{chapter}-exercises.ipynb"
            if path.exists():
                print(f"kept {path.relative_to(book.ROOT)}, which may hold your answers")
                continue
            nbformat.write(notebooks.assemble(homework.student_cells(language, chapter)), path)
