version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - gocritic
    - intrange
    - misspell
    - nilerr
    - nolintlint
    - unconvert
    - unparam
    - usetesting
    - wastedassign
  settings:
    misspell:
      ignore-rules: [mosquitto]
  exclusions:
    presets:
      - std-error-handling
formatters:
  enable:
    - gofmt
