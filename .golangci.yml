version: "2"
run:
  build-tags: [interop]
linters:
  default: standard
  enable: [errorlint, gocritic, misspell, revive, testifylint, unconvert, unparam]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
