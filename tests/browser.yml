# The browser in which the tests open the pages.
name: muzero-browser
channels:
  - conda-forge
dependencies:
  - firefox
  - geckodriver
  - gtk3
  - alsa-lib
  - xorg-libxtst
