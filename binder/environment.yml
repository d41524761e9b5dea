# conda-forge has a CPU-only PyTorch; the one on PyPI would add gigabytes of CUDA to the image.
# postBuild installs the rest from pyproject.toml.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pytorch-cpu>=2.11 # the bound of torch in pyproject.toml
  - numpy
  - pip
