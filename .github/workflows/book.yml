name: book

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    # Debian packages Chromium itself, where Ubuntu has only a snap.
    container: python:3.11-bookworm
    timeout-minutes: 40
    env:
      # PyTorch's CPU build, which spares the download of CUDA.
      PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu
      POSENC_HUB: ${{ vars.POSENC_HUB }}
    steps:
      - uses: actions/checkout@v7
      - run: bash .ci/run
      - uses: actions/upload-pages-artifact@v5
        with:
          path: _build/html

  publish:
    if: github.event_name == 'push'
    needs: test
    runs-on: ubuntu-latest
    concurrency: pages
    permissions:
      contents: write
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v8
        with:
          name: github-pages
      - name: Push the notebooks to their branch
        env:
          TOKEN: ${{ github.token }}
        run: |
          mkdir site
          tar -xf artifact.tar -C site
          git config --global user.name "github-actions[bot]"
          git config --global user.email "41898282+github-actions[bot]@users.noreply.github.com"
          bash scripts/push_notebooks.sh site "https://x-access-token:$TOKEN@github.com/$GITHUB_REPOSITORY"
      - id: pages
        uses: actions/deploy-pages@v5
