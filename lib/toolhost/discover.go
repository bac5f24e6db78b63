// Package toolhost is the runner's end of the tool protocol: it finds tools and runs them.
package toolhost

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"agentd/lib/config"
	"agentd/lib/event"
	"agentd/lib/internal/proc"
	"agentd/lib/store"
	"agentd/lib/tool"
)

const (
	describeLimit  = 5 * time.Second
	maxDescription = 1 << 20
)

// expected groups are reported as unusable when they are missing, rather than left out.
var expected = []string{"sh", "fs"}

// ours are the groups that are built with this program.
var ours = []string{"sh", "fs", "browser", "web"}

// State says whether a group can be used.
type State string

// The states of a group.
const (
	Usable   State = "usable"
	Off      State = "off"
	Unusable State = "unusable"
)

// Group is one executable's tools, and the truth about them.
type Group struct {
	Name  string `json:"group"`
	Path  string `json:"path"`
	State State  `json:"state"`
	// Reason says why the group is not usable, or which of its tools were left out.
	Reason     string      `json:"reason,omitzero"`
	Summary    string      `json:"summary,omitzero"`
	Persistent bool        `json:"persistent"`
	Parallel   bool        `json:"parallel,omitzero"`
	Tools      []tool.Spec `json:"tools"`
	// Own marks tools that the runner carries out itself.
	Own bool `json:"-"`

	prepared sync.Once
}

// SideBySide reports whether calls of a tool may run beside others that only read. A plain tool has
// a process for each call. A persistent one must say so, since its calls may share, say, a page.
func (g *Group) SideBySide(spec *tool.Spec) bool {
	return spec.ReadOnly && !spec.Handoff && !g.Own && (g.Parallel || !g.Persistent)
}

// Standing returns the group's state in a few words.
func (g *Group) Standing() string {
	standing := map[State]string{Usable: "usable", Off: "turned off by the user", Unusable: "unusable"}[g.State]
	if g.Reason != "" {
		return standing + ": " + g.Reason
	}
	return standing
}

// Schemas returns what the model is told about the group's tools.
func (g *Group) Schemas() []event.ToolSchema {
	schemas := make([]event.ToolSchema, len(g.Tools))
	for i, spec := range g.Tools {
		schemas[i] = spec.ToolSchema
	}
	return schemas
}

// Catalog is every group that was found.
type Catalog []*Group

// Find returns the usable tool with this name, ready to check arguments.
func (c Catalog) Find(name string) (*Group, *tool.Spec) {
	isNamed := func(spec tool.Spec) bool { return spec.Name == name }
	for _, group := range c {
		if slices.ContainsFunc(group.Tools, isNamed) {
			group.prepared.Do(group.prepare)
		}
		if i := slices.IndexFunc(group.Tools, isNamed); i >= 0 {
			return group, &group.Tools[i]
		}
	}
	return nil, nil
}

// Handoff returns the tool that gives a group's screen to a person.
func (c Catalog) Handoff(name string) (*Group, *tool.Spec) {
	for _, group := range c {
		if i := slices.IndexFunc(group.Tools, func(spec tool.Spec) bool { return spec.Handoff }); i >= 0 && group.Name == name {
			return group, &group.Tools[i]
		}
	}
	return nil, nil
}

// Discover asks every tool that may run to describe itself.
func Discover(ctx context.Context, cfg *config.Config, cwd string) Catalog {
	return discover(ctx, cfg, cwd, nil)
}

// Rediscover is Discover that spares the bundled tools the question while nothing has changed.
func Rediscover(ctx context.Context, cfg *config.Config, cwd string) Catalog {
	return discover(ctx, cfg, cwd, openDescriptions(cfg.Dir))
}

func discover(ctx context.Context, cfg *config.Config, cwd string, cache *descriptions) Catalog {
	found := executables(cfg.Dir)
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(found)), func(name string) bool { return slices.Contains(expected, name) })
	environment := Environment(cfg, cwd)
	var catalog Catalog
	var describing sync.WaitGroup
	for _, name := range slices.Concat(expected, others) {
		group := &Group{Name: name, Path: found[name], State: Unusable}
		catalog = append(catalog, group)
		switch trusted := cfg.TrustedSum(name); {
		case cfg.Get(config.GroupState(name)) == "off":
			group.State = Off
		case group.Path == "":
			group.Reason = tool.Prefix + name + " is not installed beside this program or on PATH"
		case trusted != "" && !bundled(group.Path) && trusted != contentSum(group.Path):
			group.Reason = fmt.Sprintf("the agent may have written %s; a person must read it, then run: agent-config trust %s", group.Path, name)
		default:
			describing.Go(func() { group.describe(ctx, cwd, environment, cache) })
		}
	}
	describing.Wait()
	catalog.dropRepeats()
	return catalog
}

// Environment returns what a tool is started with.
func Environment(cfg *config.Config, cwd string) []string {
	return append(cfg.ChildEnvironment(), tool.StateVariable+"="+string(cfg.Dir), "PWD="+cwd)
}

var ownFolder = sync.OnceValue(func() string {
	self, _ := os.Executable() // without it, PATH is still searched
	return filepath.Dir(self)
})

// bundled reports whether path is one of the tools that came with this program.
func bundled(path string) bool {
	return filepath.Dir(path) == ownFolder() && slices.Contains(ours, strings.TrimPrefix(filepath.Base(path), tool.Prefix))
}

// executables maps each group's name to the first executable that has it.
func executables(state store.Dir) map[string]string {
	found := map[string]string{}
	for _, folder := range append([]string{ownFolder(), state.Join("tools")}, filepath.SplitList(os.Getenv("PATH"))...) {
		// A relative entry would let a cloned repository supply a tool.
		listing, err := os.Open(folder)
		if err != nil || !filepath.IsAbs(folder) {
			listing.Close()
			continue
		}
		names, _ := listing.Readdirnames(0) // what was read still counts
		listing.Close()
		for _, name := range names {
			group, isTool := strings.CutPrefix(name, tool.Prefix)
			if !isTool || found[group] != "" || !config.ValidGroup(group) {
				continue
			}
			if path, err := exec.LookPath(filepath.Join(folder, name)); err == nil {
				found[group] = path
			}
		}
	}
	return found
}

func (g *Group) describe(ctx context.Context, cwd string, environment []string, cache *descriptions) {
	if output, ok := cache.load(g); ok && g.adopt(output) == nil {
		return
	}
	output, err := runDescribe(ctx, g.Path, cwd, environment)
	if err == nil {
		err = g.adopt(output)
	}
	if err != nil {
		g.Reason = fmt.Sprintf("%s --describe %v", filepath.Base(g.Path), err)
		return
	}
	if !bundled(g.Path) {
		g.prepared.Do(g.prepare)
	}
	cache.save(g, output)
}

func (g *Group) adopt(output []byte) error {
	description := tool.Description{Ready: true}
	if json.Unmarshal(store.TrimLine(output), &description, event.Lenient) != nil {
		return errors.New("did not print a JSON description; see agent-tool(5)")
	}
	if !description.Ready {
		g.Reason = cmp.Or(description.Reason, "it says that it is not ready")
		return nil
	}
	g.State, g.Summary, g.Tools = Usable, description.Summary, description.Tools
	g.Persistent, g.Parallel = description.Persistent, description.Parallel
	return nil
}

// prepare compiles the schemas. Ours are known to be sound, so for them it waits until one is called.
func (g *Group) prepare() {
	var sound []tool.Spec
	for _, spec := range g.Tools {
		if err := spec.Prepare(); err != nil {
			g.leftOut(err.Error())
		} else {
			sound = append(sound, spec)
		}
	}
	g.Tools = sound
}

func (g *Group) leftOut(why string) {
	g.Reason = strings.TrimPrefix(g.Reason+"; a tool is left out, because "+why, "; ")
}

func runDescribe(ctx context.Context, path, cwd string, environment []string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, describeLimit)
	defer cancel()
	stdout, stderr := &lastBytes{size: maxDescription}, &lastBytes{size: maxComplaint}
	family := proc.NewFamily()
	cmd := &exec.Cmd{Path: path, Args: []string{path, "--describe"}, Dir: cwd, Env: slices.Clone(environment), Stdout: stdout, Stderr: stderr, WaitDelay: time.Second}
	if err := family.Start(cmd); err != nil {
		return nil, fmt.Errorf("did not start: %w", startError(err))
	}
	defer context.AfterFunc(ctx, family.Kill)()
	if status := family.Wait(cmd); ctx.Err() != nil {
		return nil, fmt.Errorf("took over %s", describeLimit)
	} else if status != 0 {
		return nil, fmt.Errorf("exited with status %d%s", status, stderr.complaint())
	}
	return stdout.data, nil
}

func (c Catalog) dropRepeats() {
	owners := map[string]string{}
	for _, group := range c {
		group.Tools = slices.DeleteFunc(group.Tools, func(spec tool.Spec) bool {
			if owner := owners[spec.Name]; owner != "" {
				group.leftOut(owner + " already has one named " + spec.Name)
				return true
			}
			owners[spec.Name] = group.Name
			return false
		})
		if group.State == Usable && len(group.Tools) == 0 {
			group.State, group.Reason = Unusable, cmp.Or(group.Reason, "it describes no tools")
		}
	}
}
