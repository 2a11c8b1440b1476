site_name: stancekit
site_dir: build/site
strict: true
theme:
  name: readthedocs
  highlightjs: false
validation:
  anchors: warn
  omitted_files: warn
nav:
  - index.md
  - Quickstart: tutorial.md
  - How to:
      - inputs.md
      - targets.md
      - predict.md
      - labelling.md
      - estimates.md
      - train.md
      - evaluate.md
      - compare.md
      - explain.md
      - llms.md
      - scale.md
      - server.md
  - The papers' methods:
      - network.md
      - hashtags.md
      - languages.md
      - threads.md
      - corpus.md
  - Reference:
      - commands.md
      - python.md
      - outputs.md
      - benchmarks.md
      - limits.md
      - responsible-use.md
      - architecture.md
