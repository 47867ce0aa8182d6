version: 2
project_name: tabmux

before:
  hooks:
    # The daemon takes only an extension of its own release.
    - sh -c 'rm -rf .release && cp -r internal/extension/files .release'
    - sh -c 'sed "/\"version\"/s/[0-9][0-9.]*/{{ .RawVersion }}/" internal/extension/files/manifest.json > .release/manifest.json'

builds:
  - main: ./cmd/tabmux
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X tabmux/internal/daemon.Version={{ .Version }}"]

archives:
  - formats: [tar.gz]
    format_overrides:
      - { goos: windows, formats: [zip] }
    files: [README.md, CHANGELOG.md, LICENSE, docs/*]
  - id: extension
    meta: true
    formats: [zip]
    name_template: "{{ .ProjectName }}_{{ .Version }}_extension"
    files:
      - { src: .release/*, strip_parent: true }

nfpms:
  - formats: [deb]
    description: Lets AI agents, scripts and a person share one logged-in Chrome
    maintainer: The tabmux authors
    license: MIT
    section: web
    recommends: ["chromium | google-chrome-stable | microsoft-edge-stable | brave-browser"]
    suggests: [xvfb, openbox, x11vnc, novnc]
    contents:
      - { src: LICENSE, dst: /usr/share/doc/tabmux/copyright }
      - { src: README.md, dst: /usr/share/doc/tabmux/README.md }
      - { src: docs/, dst: /usr/share/doc/tabmux/docs }

changelog:
  disable: true
