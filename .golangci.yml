version: "2"

run:
  build-tags: [interop, bench, toolchains]

linters:
  default: standard
  enable: [bodyclose, errorlint, gocritic, misspell, nilerr, revive, unconvert, unparam]
  exclusions:
    # Errors from Close, Flush, Remove and printing, which leave the caller nothing to do.
    presets: [std-error-handling]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
