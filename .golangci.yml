version: "2"

run:
  build-tags: [full]

linters:
  default: standard
  enable:
    - errorlint
    - gocritic
    - misspell # With no locale set, it accepts British spelling.
    - nolintlint
    - revive
    - unconvert
    - unparam
  settings:
    errcheck:
      exclude-functions:
        - (*github.com/yalue/onnxruntime_go.SessionOptions).Destroy
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling # Printing, and closing what was only read.

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
