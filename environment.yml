# In a clone: micromamba create -f environment.yml (or: conda env create)
name: swarm-viz
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.13
  - jupyterlab>=4.4
  - numpy>=2.0
  - pip
  # conda-forge's ale-py is too old. pip also brings the other libraries that pyproject.toml names.
  - pip:
      - ale-py>=0.12.1,<0.13
      - --editable .
