# `make docs` builds the manual into build/site/. The site fetches nothing from the network.
site_name: Tenure
site_description: NumPy-style array code, fused into kernels for the CPU and GPUs
site_dir: build/site
strict: true
hooks: [tools/site_hooks.py]
extra_css: [site.css]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.prune, search.highlight]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate

# Links name the pages' files, so that no server is needed to follow them.
use_directory_urls: false
plugins:
  - search:
      separator: '[\s\-,:!=\[\]()"`/]+|\.(?!\d)'

markdown_extensions:
  - attr_list
  - pymdownx.highlight:
      pygments_lang_class: true
  - pymdownx.superfences
  - toc:
      permalink: true
      # The same anchors as on GitHub.
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}

nav:
  - Home: index.md
  - Getting started:
      - install.md
      - tutorial.md
      - numpy.md
  - Python:
      - python.md
      - evaluation.md
      - numpy-differences.md
      - libraries.md
      - sharing.md
      - dask.md
  - Shell and C++:
      - cli.md
      - program.md
      - nushell.md
      - library.md
  - Computing:
      - operations.md
      - random.md
      - products.md
      - linalg.md
      - fft.md
      - fields.md
      - proofs.md
      - kernels.md
  - Files:
      - files.md
      - saving.md
      - formats.md
      - streaming.md
      - checkpoints.md
  - Devices:
      - devices.md
      - auto.md
      - runtime.md
      - memory.md
      - counters.md
      - cache.md
      - vulkan.md
      - pjrt.md
      - stablehlo.md
  - Performance:
      - performance.md
      - performance-operations.md
      - performance-files.md
  - Reference:
      - reference.md
      - python-api.md
      - numpy-names.md
      # tools/site_hooks.py adds a page for each header to this section.
      - C++:
          - cpp-api.md
      - environment.md
      - changelog.md
  - Development:
      - architecture.md
      - contributing.md
      - vulkan-testing.md
