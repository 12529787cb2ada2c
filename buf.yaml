version: v2
modules:
  - path: protos
  # Copied from the installed googleapis-common-protos by scripts/generate.py.
  - path: build/googleapis
    lint:
      ignore: [build/googleapis]
    breaking:
      ignore: [build/googleapis]
lint:
  use: [STANDARD]
breaking:
  use: [FILE]
