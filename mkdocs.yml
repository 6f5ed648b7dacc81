site_name: spmdp-gym
site_description: Structured prediction as reinforcement learning
strict: true
use_directory_urls: false # So that the site also works from a folder.
hooks: [tools/mkdocs_hooks.py]
extra_css: [site.css]
not_in_nav: /source/

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false # The site loads nothing from other hosts.
  features: [content.code.copy, navigation.footer, navigation.tabs, toc.integrate]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      toggle: { icon: material/weather-night, name: Dark }
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      toggle: { icon: material/weather-sunny, name: Light }

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            extensions: [tools/attribute_comments.py]
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_labels: false
            show_attribute_values: false
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false

# The hooks fill "Ids" and "API" from the code, and "Lessons" from the notebooks.
nav:
  - Start:
      - Home: index.md
      - researchers.md
      - teaching.md
      - your-examples.md
  - Guides:
      - environments.md
      - agents.md
      - libraries.md
      - your-own-task.md
      - experiments.md
      - converters.md
  - Lessons: []
  - Reference:
      - files.md
      - commands.md
      - limits.md
      - measurements.md
      - results.md
      - Changelog: changelog.md
      - contributing.md
      - architecture.md
  - Ids: []
  - API: []
