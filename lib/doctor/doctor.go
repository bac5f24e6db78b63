// Package doctor checks an installation by using each part of it.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"

	"agentd/lib/config"
	"agentd/lib/event"
	"agentd/lib/price"
	"agentd/lib/provider"
	"agentd/lib/store"
	"agentd/lib/tool"
	"agentd/lib/toolhost"
)

const lowSpace = 256 << 20

// Verdict grades a finding.
type Verdict string

// Warn is for something that works less well, or is not set up yet.
const (
	OK   Verdict = "ok"
	Warn Verdict = "warn"
	Fail Verdict = "FAIL"
)

// Finding is the outcome of one check.
type Finding struct {
	Verdict Verdict `json:"verdict"`
	Subject string  `json:"subject"`
	Detail  string  `json:"detail"`
}

// Examine runs every check. It makes one small request to the model.
func Examine(ctx context.Context, source config.Source) []Finding {
	findings := []Finding{checkState(source.Dir)}
	cfg, err := source.Load()
	if err != nil {
		return append(findings, Finding{Fail, "settings", err.Error()})
	}
	findings = append(findings, Finding{OK, "settings", "approval is " + cfg.Get(config.Approval)})
	for _, group := range toolhost.Discover(ctx, cfg, "/") {
		findings = append(findings, checkGroup(ctx, cfg, group))
	}
	daemon := Finding{OK, "agentd", "running"}
	if !store.Locked(source.Dir.DaemonLock()) {
		daemon = Finding{Warn, "agentd", "not running; the viewer and --detach need it, and agent-run does not"}
	}
	findings = append(findings, checkModel(ctx, cfg))
	return append(append(findings, checkHelpers(cfg)...), daemon)
}

func checkState(dir store.Dir) Finding {
	probe := dir.Join(".doctor")
	err := dir.Prepare()
	if err == nil {
		err = errors.Join(store.WriteFile(probe, []byte("probe"), nil), os.RemoveAll(probe))
	}
	if err != nil {
		return Finding{Fail, "state", err.Error()}
	}
	for _, name := range []string{"secrets.json", ".env", ""} {
		if info, err := os.Stat(dir.Join(name)); err == nil && info.Mode().Perm()&0o077 != 0 {
			return Finding{Warn, "state", "other users can read " + dir.Join(name) + "; run chmod go= on it"}
		}
	}
	var disk unix.Statfs_t
	if err := unix.Statfs(string(dir), &disk); err != nil {
		return Finding{Fail, "state", err.Error()}
	}
	free := disk.Bavail * uint64(disk.Bsize)
	finding := Finding{OK, "state", fmt.Sprintf("%s, %s free", dir, humanize.Bytes(free))}
	if free < lowSpace {
		finding.Verdict, finding.Detail = Warn, finding.Detail+"; a turn stops when the disk is full"
	}
	return finding
}

func checkGroup(ctx context.Context, cfg *config.Config, group *toolhost.Group) Finding {
	finding := Finding{OK, "tools " + group.Name, group.Standing()}
	switch {
	case group.State == toolhost.Unusable:
		finding.Verdict = Fail
	case group.State == toolhost.Off || group.Reason != "":
		finding.Verdict = Warn
	case group.Name == "sh":
		host := toolhost.Host{Emit: func(*event.Event) {}, OnCrash: func(string) {}}
		defer host.Close()
		request := tool.Request{Call: "c1", Tool: "bash", Args: event.JSON(map[string]string{"command": "test -t 0"}), Cwd: "/"}
		if result := host.Run(ctx, group, request, func() []string { return toolhost.Environment(cfg, "/") }); !result.Succeeded() {
			finding.Verdict, finding.Detail = Fail, "cannot run a command in a terminal: "+result.Text
		}
	}
	return finding
}

func checkModel(ctx context.Context, cfg *config.Config) Finding {
	endpoint := provider.Endpoint(cfg, provider.InForce(cfg))
	if endpoint.BaseURL == "" {
		return Finding{Warn, "model", "none yet; run agent-config key PROVIDER, or agent-config set base_url URL and agent-config set model NAME"}
	}
	if err := provider.Missing(endpoint); err != nil {
		return Finding{Warn, "model", err.Error()}
	}
	if err := endpoint.Check(ctx); err != nil {
		return Finding{Fail, "model", err.Error()}
	}
	return Finding{OK, "model", endpoint.Model + " at " + endpoint.BaseURL + " answers"}
}

// checkHelpers finds a fallback or a vision model that would be passed over when it is needed, and unreadable prices.
func checkHelpers(cfg *config.Config) (findings []Finding) {
	for _, setting := range []config.Setting{config.Fallback, config.VisionModel} {
		for reference := range strings.FieldsFuncSeq(cfg.Get(setting), func(c rune) bool { return c == ',' }) {
			if _, err := provider.Resolve(cfg, provider.Named(cfg, reference)); err != nil {
				findings = append(findings, Finding{Warn, setting.Key, err.Error()})
			}
		}
	}
	if err := price.CheckOverrides(cfg.Dir); err != nil {
		findings = append(findings, Finding{Fail, "prices", err.Error()})
	}
	return findings
}
