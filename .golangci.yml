version: "2"
run:
  build-tags: [cluster]
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, misspell, unconvert, usestdlibvars, wastedassign]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
