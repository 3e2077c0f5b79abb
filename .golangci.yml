version: "2"

run:
  build-tags: [kafka, browser, promtool, compose, upgrade, kubernetes]
  allow-parallel-runners: true

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - forbidigo
    - gocheckcompilerdirectives
    - gocritic
    - intrange
    - lll
    - makezero
    - misspell
    - nilnesserr
    - nolintlint
    - reassign
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    # Imports point one way: cmd, node, the ports, the writer, the rules, the state. tests/layers
    # checks what the rules and the command-line client link, even indirectly.
    depguard:
      rules:
        ports-are-above-the-writer:
          files: ["**/{fsm,internal/feed,internal/writer}/*.go", "!$test"]
          deny:
            - {pkg: github.com/controllerd/controllerd/transport, desc: the ports call the writer and never the reverse}
            - {pkg: github.com/controllerd/controllerd/internal/web, desc: the ports call the writer and never the reverse}
            - {pkg: github.com/controllerd/controllerd/internal/admin, desc: the ports call the writer and never the reverse}
        only-commands-assemble:
          files: ["!**/cmd/**", "!**/tests/**", "!$test"]
          deny:
            - {pkg: github.com/controllerd/controllerd/internal/node$, desc: only commands and tests start a node}
            - {pkg: github.com/controllerd/controllerd/tests, desc: the product does not import its tests}
        raft-knows-no-kafka:
          list-mode: lax
          files: ["**/raftnode/**", "!$test"]
          allow:
            - github.com/controllerd/controllerd/raftnode
            - github.com/controllerd/controllerd/internal/durable
            - github.com/controllerd/controllerd/internal/signal
            - github.com/controllerd/controllerd/internal/kafka/uuid
          deny:
            - {pkg: github.com/controllerd/controllerd, desc: raftnode knows nothing of Kafka}
        simulated-brokers-share-no-rule:
          list-mode: lax
          files: ["**/internal/dev/simbroker/*.go", "!$test"]
          allow: [github.com/controllerd/controllerd/internal/kafka]
          deny:
            - {pkg: github.com/controllerd/controllerd, desc: a check must not share code with what it checks}
    forbidigo:
      forbid:
        - {pattern: '^time\.(Now|Since|Until|Sleep|After|AfterFunc|NewTimer|NewTicker)$', msg: rules are given the time}
    errcheck:
      # Nothing is lost when these fail. A file that was written is not among
      # them: its Close reports the write.
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
        - (io.ReadCloser).Close
        - (net.Conn).Close
        - (net.Listener).Close
    lll:
      line-length: 140
    govet:
      enable: [nilness, unusedwrite]
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    rules:
      - linters: [forbidigo]
        path-except: (^|/)(statemachine|deletion|isr|inactivity|internal/(rules|metadata|feed|security/acl))/
      - linters: [forbidigo]
        path: _test\.go$

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
