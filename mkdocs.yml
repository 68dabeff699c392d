site_name: DRIP
site_dir: build/site
strict: true
use_directory_urls: false # so that the site opens from a folder too
hooks: [tools/site_files.py]

theme:
  name: mkdocs
  highlightjs: false # it would come from another host
  navigation_depth: 3

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
not_in_nav: /figures/

markdown_extensions:
  - pymdownx.superfences
  - pymdownx.highlight:
      noclasses: true
  - toc:
      # GitHub's anchors, so that checking the site checks the checkout.
      slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } }

nav:
  - Home: README.md
  - docs/tutorial.md
  - Guides:
      - docs/tables.md
      - docs/images.md
      - docs/vectors.md
      - docs/service.md
      - docs/audit.md
      - docs/proof.md
      - docs/promises.md
      - docs/serving.md
      - docs/export.md
      - docs/scale.md
  - Reference:
      - docs/commands.md
      - docs/api.md
      - docs/glossary.md
      - docs/files.md
      - docs/performance.md
      - docs/architecture.md
      - CHANGELOG.md
  - The papers:
      - docs/equations.md
      - docs/reproduction.md
      - docs/reproduction-faces.md
      - docs/reproduction-embeddings.md
