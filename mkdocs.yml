# `make docs` builds this. There is no list of pages: scripts/site_pages.py makes the navigation.
site_name: runtail
# The pages then also work from a folder, without a server.
use_directory_urls: false

theme:
  name: readthedocs
  # The theme would fetch its highlighter from another site.
  highlightjs: false

validation:
  anchors: warn

markdown_extensions:
  - pymdownx.highlight:
      noclasses: true
  - pymdownx.superfences
  - toc:
      permalink: true

hooks:
  - scripts/site_pages.py

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            extensions: [scripts/site_options.py]
            docstring_options:
              # The shared options are in no signature. The tests check that each entry names a parameter.
              warn_missing_types: false
              warn_unknown_params: false
            docstring_section_style: list
            filters: ["!^_"]
            inherited_members: [contains, rewrites]
            members_order: alphabetical
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_toc_entry: false
            show_signature_annotations: true
            show_source: false
