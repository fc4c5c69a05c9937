# ./run creates this environment. It leaves out each entry that is marked with an extra until that
# extra is first needed. Where there is an NVIDIA driver it swaps in pytorch-gpu.
name: muzero
channels:
  - conda-forge
dependencies:
  - libhwy=1.4
  - zlib=1.3
  - zstd=1.5
  - openssl=3
  - fmt=12
  - utfcpp=4
  - libcrc32c=1.1
  - cli11=2.7
  - tomlplusplus=3.3
  - nlohmann_json=3.12
  - libzip=1.12
  - libdeflate=1.25
  - libpng=1.6
  - giflib=5.2
  - simdjson=4.6
  - cxx-compiler=2.0
  - cmake=4.4
  - ninja=1.13
  - ccache=4.14
  - python=3.11
  - pip=26.2
  - nanobind=2.12 # extra: python
  - numpy=2.4 # extra: python
  - gymnasium=1.2 # extra: python
  - ale-py=0.9.0 # extra: atari
  - pytorch-cpu=2.13 # extra: torch
  - openmpi=5.0 # extra: mpi
  - gtest=1.18 # extra: test
  - pytest=9.1 # extra: test
  - filelock=4 # extra: test
  - tensorboard=2.20 # extra: test
  - safetensors=0.8 # extra: test
  - clang-tools=22.1 # extra: lint
  - clang-22=22.1 # extra: lint
  - ruff=0.16 # extra: lint
  - mypy=2.3 # extra: lint
  - pip: # extra: python
      - pettingzoo==1.25.0 # extra: python
      - open-spiel==2.0.2 # extra: python
      - minatar==1.0.15 # extra: python
      - optuna==5.1.0 # extra: python
