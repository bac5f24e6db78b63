PREFIX ?= /usr/local
DESTDIR ?=
GO ?= go
# Only bash expands the ~ of PREFIX=~/.local.
override PREFIX := $(abspath $(patsubst ~/%,$(HOME)/%,$(PREFIX)))

export CGO_ENABLED = 0
COMMANDS := $(notdir $(wildcard cmd/*))
# The tag drops a Markdown library from urfave/cli that every command would otherwise load at start.
BUILD := $(GO) build -trimpath -tags urfave_cli_no_docs

.PHONY: build run test bench completions install uninstall clean

build:
	$(BUILD) -o bin/ ./cmd/...

# Whichever of the two ends first takes the other with it.
run: build
	@trap 'trap "" INT TERM HUP; kill $$daemon $$viewer 2>/dev/null; wait; exit $$status' INT TERM HUP; status=0; \
	bin/agentd & daemon=$$!; bin/agent-view & viewer=$$!; \
	while kill -0 $$daemon 2>/dev/null && kill -0 $$viewer 2>/dev/null; do sleep 1; done; \
	status=1; kill -TERM $$$$

# -count=1, because Go's test cache cannot see the commands that the tests run.
test: build
	$(GO) test -count=1 -timeout 5m ./...

bench: build
	$(GO) run ./share/bench $(BENCH)

completions: build
	mkdir -p completions/bash completions/zsh completions/fish
	for name in $(COMMANDS); do \
	  bin/$$name --completion bash > completions/bash/$$name && \
	  bin/$$name --completion zsh > completions/zsh/_$$name && \
	  bin/$$name --completion fish > completions/fish/$$name.fish || exit; \
	done

# $(call put,MODE,FOLDER,FILES)
put = install -d "$(DESTDIR)$(PREFIX)/$(2)" && install -m $(1) $(3) "$(DESTDIR)$(PREFIX)/$(2)"

install: build
	$(call put,755,bin,$(addprefix bin/,$(COMMANDS)))
	for section in 1 5 7; do $(call put,644,share/man/man$$section,man/*.$$section) || exit; done
	$(call put,644,share/bash-completion/completions,completions/bash/*)
	$(call put,644,share/zsh/site-functions,completions/zsh/*)
	$(call put,644,share/fish/vendor_completions.d,completions/fish/*)
	$(call put,644,share/doc/agentd,share/doc/*.md lib/price/catalogue/NOTICE)
	$(call put,755,share/doc/agentd/examples,share/examples/*)
	$(call put,644,lib/sysusers.d,systemd/agentd.conf)
	for unit in $(UNITS); do \
	  install -d "$(DESTDIR)$(PREFIX)/$$(dirname $${unit#*:})" && \
	  sed 's|/usr/local/bin/|$(PREFIX)/bin/|' "systemd/$${unit%:*}" > "$(DESTDIR)$(PREFIX)/$${unit#*:}" && \
	  chmod 644 "$(DESTDIR)$(PREFIX)/$${unit#*:}" || exit; \
	done

# SOURCE:DESTINATION. systemd looks for user units in share/ under /usr, /usr/local and ~/.local alike.
UNITS := $(foreach unit,agentd.service agent-view.service,system/$(unit):lib/systemd/system/$(unit) user/$(unit):share/systemd/user/$(unit))

uninstall:
	cd "$(DESTDIR)$(PREFIX)" && rm -rf share/doc/agentd && rm -f lib/sysusers.d/agentd.conf \
	  $(foreach unit,$(UNITS),$(lastword $(subst :, ,$(unit)))) \
	  $(foreach page,$(notdir $(wildcard man/*)),share/man/man$(subst .,,$(suffix $(page)))/$(page)) \
	  $(foreach name,$(COMMANDS),bin/$(name) share/bash-completion/completions/$(name) share/zsh/site-functions/_$(name) share/fish/vendor_completions.d/$(name).fish)

clean:
	rm -rf bin
