version: "2"
run:
  build-tags: [e2e, faults]
linters:
  default: standard
  enable: [errorlint, misspell, unconvert, unparam, depguard, lll]
  exclusions:
    # Unchecked Close, Remove and Fprint calls.
    presets: [std-error-handling]
    rules:
      # Any edit to these makes every user build the guest image again.
      - {path: ^guest-images/programs/, linters: [lll]}
  settings:
    lll: {line-length: 120, tab-width: 4}
    depguard:
      # Each large dependency has one home.
      rules:
        cobra: {files: ["!**/cmd/lab/**"], deny: [{pkg: github.com/spf13/cobra}]}
        yaml: {files: ["!**/labs/**", "!**/grader/yaml.go", "!**/guest-images/standins.go", "!**/provision/access.go", "!**/internal/needs/manifests.go", "!$test"], deny: [{pkg: gopkg.in/yaml.v3}]}
        cel: {files: ["!**/grader/**"], deny: [{pkg: cel.dev/cel-go}]}
        libvirt: {files: ["!**/provision/internal/virt/**"], deny: [{pkg: github.com/digitalocean/go-libvirt}, {pkg: libvirt.org/go}]}
        registry: {files: ["!**/guest-images/**", "!$test"], deny: [{pkg: github.com/google/go-containerregistry}]}
        terminal: {files: ["!**/internal/report/**", "!**/internal/class/classreport/**", "!**/internal/drift/driftreport/**"], deny: [{pkg: github.com/fatih/color}, {pkg: github.com/sergi/go-diff}]}
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
