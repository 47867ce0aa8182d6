version: "2"
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, gocritic, intrange, misspell, modernize, nolintlint, revive, unconvert, unparam, usestdlibvars, wastedassign]
  settings:
    errcheck:
      exclude-functions: [fmt.Fprintf, fmt.Fprintln, os.Remove, os.RemoveAll]
  exclusions:
    rules:
      - { linters: [errcheck], source: "^\\s*defer " }
    paths: [node_modules]
formatters:
  enable: [gofmt]
