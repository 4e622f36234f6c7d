site_name: swarm_viz
site_description: Watch swarm planners search, live, in Jupyter
use_directory_urls: false  # So that site/index.html works from a disk.

theme:
  name: material
  font: false  # Nothing is loaded from another host.
  features: [content.code.copy, navigation.sections]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
            filters: ["!^_"]

markdown_extensions: [tables, pymdownx.superfences, pymdownx.highlight, {toc: {permalink: true}}]

validation:
  omitted_files: warn
  anchors: warn

nav:
  - index.md
  - concepts.md
  - Watching: [dashboard.md, gallery.md, stuck.md, plots.md, streams.md, troubleshooting.md]
  - Planning: [planners.md, default-planner.md, atari-scores.md, control.md, closed-loop.md, own-planner.md, models.md, start.md, quantities.md, comparing.md, parallel.md]
  - Worlds: [atari.md, simulators.md, third-party.md, batched.md, preprocessors.md, functions.md]
  - Sharing: [saving.md, cli.md, file-format.md]
  - Reference: [api.md, benchmarks.md, from-fragile.md, architecture.md]
