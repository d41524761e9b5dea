"""Add the slides and downloads to a site that was built with POSENC_COURSE=1."""

from posenc_kit.build import main

if __name__ == "__main__":
    main()
