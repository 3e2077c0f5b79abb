version: "2"

run:
  build-tags: [kafka, browser, promtool, compose]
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
    - makezero
    - misspell
    - nilnesserr
    - nolintlint
    - reassign
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    # Imports point one way: cmd, node, the ports, the writer, the rules, the state.
    depguard:
      rules:
        rules-do-no-io:
          files: ["**/{statemachine,deletion,isr,inactivity,access,acl,brokers,configdef,configs,controllers,core,cow,features,metadata,protocol,quotas,topics}/*.go", "!$test"]
          deny:
            - {pkg: net$, desc: rules know nothing of Raft or I/O}
            - {pkg: net/http, desc: rules know nothing of Raft or I/O}
            - {pkg: os$, desc: rules know nothing of Raft or I/O}
            - {pkg: github.com/hashicorp/raft, desc: rules know nothing of Raft or I/O}
            - {pkg: github.com/controllerd/controllerd/fsm, desc: rules know nothing of Raft or I/O}
            - {pkg: github.com/controllerd/controllerd/raftnode, desc: rules know nothing of Raft or I/O}
            - {pkg: github.com/controllerd/controllerd/internal/feed, desc: rules know nothing of Raft or I/O}
            - {pkg: github.com/controllerd/controllerd/internal/writer$, desc: rules know nothing of Raft or I/O}
            - {pkg: github.com/controllerd/controllerd/internal/kafka/wire, desc: rules know nothing of Raft or I/O}
            - {pkg: github.com/controllerd/controllerd/internal/node/settings$, desc: rules know nothing of Raft or I/O}
        ports-are-above-the-writer:
          files: ["**/{statemachine,deletion,isr,inactivity,access,acl,brokers,configdef,configs,controllers,core,cow,features,metadata,protocol,quotas,topics}/*.go", "**/{fsm,feed,controller}/*.go", "!$test"]
          deny:
            - {pkg: github.com/controllerd/controllerd/transport, desc: the ports call the writer and never the reverse}
            - {pkg: github.com/controllerd/controllerd/internal/web, desc: the ports call the writer and never the reverse}
            - {pkg: github.com/controllerd/controllerd/internal/admin/views, desc: the ports call the writer and never the reverse}
            - {pkg: github.com/controllerd/controllerd/internal/web/metrics, desc: the ports call the writer and never the reverse}
        only-commands-assemble:
          files: ["!**/cmd/**", "!**/tests/**", "!$test"]
          deny:
            - {pkg: github.com/controllerd/controllerd/internal/node, desc: only commands and tests start a node}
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
          allow: [github.com/controllerd/controllerd/internal/kafka/wire, github.com/controllerd/controllerd/internal/kafka/kraft, github.com/controllerd/controllerd/internal/kafka/uuid]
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
    govet:
      enable: [nilness, unusedwrite]
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    rules:
      - linters: [forbidigo]
        path-except: (^|/)(statemachine|deletion|isr|inactivity|access|acl|brokers|configdef|configs|controllers|core|cow|features|metadata|protocol|quotas|topics)/[^/]*$
      - linters: [forbidigo]
        path: _test\.go$

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
