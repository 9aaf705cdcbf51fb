site_name: reflectfb
site_description: FlatBuffers for Python, with no code generation
strict: true
use_directory_urls: false

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate

extra_css: [style.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

plugins:
  - search
  - autorefs:
      link_titles: false # they would name private modules
  - mkdocstrings:
      handlers:
        python:
          options:
            filters: ["!^_"]
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_overloads: false
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            docstring_section_style: list
            docstring_options:
              warn_missing_types: false

nav:
  - Home: index.md
  - tutorial.md
  - Guides:
      - guides/declaring.md
      - guides/python-types.md
      - guides/reading-and-writing.md
      - guides/views.md
      - guides/editing.md
      - guides/schemas.md
      - guides/json.md
      - guides/logs.md
      - guides/no-schema.md
      - guides/type-tables.md
      - guides/command-line.md
      - guides/fuzzing.md
      - guides/from-flatc.md
  - Reference:
      - reference/api.md
      - reference/declaring.md
      - reference/python-types.md
      - reference/reading-and-writing.md
      - reference/errors.md
      - reference/views.md
      - reference/editing.md
      - reference/schemas.md
      - reference/json.md
      - reference/logs.md
      - reference/no-schema.md
      - reference/type-tables.md
      - The command line: reference/command-line.md
      - reference/fuzzing.md
      - reference/from-flatc.md
  - The project:
      - performance.md
      - platforms.md
      - architecture.md
