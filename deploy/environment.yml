# distgw beside graph-tool, which pip cannot install.
#   conda env create -f deploy/environment.yml
name: distgw
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12
  - graph-tool-base
  - numba
  - openssl
  - pip
  - pip:
      - ..[plot,s3]
