# The hooks use the tools in .venv, which `make lint` installs, so they agree with CI.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: .venv/bin/ruff check --fix --force-exclude
        language: system
        types_or: [python, jupyter]
      - id: ruff-format
        name: ruff format
        entry: .venv/bin/ruff format --force-exclude
        language: system
        types_or: [python, jupyter, markdown]
      - id: lint-imports
        name: lint-imports
        entry: .venv/bin/lint-imports
        language: system
        types: [python]
        pass_filenames: false
