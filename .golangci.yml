version: "2"
run:
  build-tags: [urfave_cli_no_docs, axe]
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, durationcheck, errorlint, gocognit, gocritic, misspell, nolintlint, revive, unconvert, usestdlibvars, wastedassign]
  exclusions:
    presets: [std-error-handling, comments]
    rules:
      - {path: _test\.go, linters: [gocognit]}
  settings:
    errcheck:
      # Buffered writers report a failure again at Flush, and the rest are deferred tidying.
      exclude-functions: [(*bufio.Writer).Write, (*bufio.Writer).WriteString, (*text/tabwriter.Writer).Write, (*os.Root).Remove,
        agentd/lib/store.Unlock, golang.org/x/term.Restore, golang.org/x/sys/unix.Kill]
    gocritic:
      disabled-checks: [ifElseChain]
    gocognit:
      min-complexity: 30
    revive:
      rules: [{name: context-as-argument}, {name: error-return}, {name: receiver-naming}, {name: unreachable-code}, {name: unused-parameter}, {name: var-naming}]
    # Imports point one way, down to event. Each layer lists what is above it.
    depguard:
      rules:
        testkit:
          files: ["!$test", "!**/lib/testkit/**", "!**/share/bench/**"]
          deny: [{pkg: agentd/lib/testkit, desc: is for tests and benchmarks alone}]
        event:
          files: ["**/lib/event/*.go", "**/lib/plain/*.go", "**/lib/paths/*.go"]
          deny: [{pkg: agentd/, desc: this is the bottom layer}]
        storage:
          list-mode: lax
          files: ["**/lib/store/*.go", "**/lib/secret/*.go", "**/lib/term/*.go", "**/lib/internal/*/*.go"]
          allow: [agentd/lib/event, agentd/lib/plain, agentd/lib/paths, agentd/lib/testkit, agentd/lib/secret, agentd/lib/term, agentd/lib/internal]
          deny: [{pkg: agentd/, desc: storage and text depend only on events}]
        tools:
          list-mode: lax
          files: ["**/lib/config/*.go", "**/lib/tool/*.go", "**/lib/tools/*/*.go", "**/lib/policy/*.go", "**/lib/toolhost/*.go",
            "**/lib/price/*.go", "**/lib/token/*.go", "**/lib/authority/*.go"]
          allow: [agentd/lib/event, agentd/lib/plain, agentd/lib/paths, agentd/lib/testkit, agentd/lib/secret, agentd/lib/term, agentd/lib/internal,
            agentd/lib/store, agentd/lib/config, agentd/lib/tool$, agentd/lib/price]
          deny: [{pkg: agentd/, desc: tools know nothing of models or threads}]
        folds:
          list-mode: lax
          files: ["**/lib/model/*.go", "**/lib/history/*.go", "**/lib/status/*.go", "**/lib/thread/*.go",
            "**/lib/timeline/*.go", "**/lib/changes/*.go", "**/lib/bill/*.go", "**/lib/provider/*.go"]
          allow: [agentd/lib/event, agentd/lib/plain, agentd/lib/paths, agentd/lib/testkit, agentd/lib/secret, agentd/lib/term, agentd/lib/internal,
            agentd/lib/store, agentd/lib/model, agentd/lib/status, agentd/lib/thread, agentd/lib/config, agentd/lib/price, agentd/lib/bill, agentd/lib/provider]
          deny: [{pkg: agentd/, desc: folds and wires know nothing of runners or pages}]
        runner:
          files: ["**/lib/agent/*.go", "**/lib/daemon/*.go"]
          deny:
            - {pkg: agentd/lib/thread, desc: the runner draws nothing}
            - {pkg: agentd/lib/console, desc: the runner draws nothing}
            - {pkg: agentd/lib/page, desc: the runner draws nothing}
            - {pkg: agentd/lib/command, desc: is for cmd alone}
            - {pkg: agentd/lib/tools, desc: tools are subprocesses}
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [agentd]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
