# ./run creates this environment. Where there is an NVIDIA driver it swaps in pytorch-gpu.
name: muzero
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pytorch-cpu=2.13
  - libhwy=1.4
  - ale-py=0.9.0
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
  - openmpi=5.0
  - numpy=2.4
  - gymnasium=1.2
  # Building
  - cxx-compiler=2.0
  - cmake=4.4
  - ninja=1.13
  - ccache=4.14
  - pip=26.2
  - nanobind=2.12
  # Tests and linters
  - gtest=1.18
  - pytest=9.1
  - tensorboard=2.20
  - safetensors=0.8
  - clang-tools=22.1
  - clang-22=22.1
  - ruff=0.16
  - mypy=2.3
  - pip:
      - pettingzoo==1.25.0
      - minatar==1.0.15
