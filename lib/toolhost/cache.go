package toolhost

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"agentd/lib/config"
	"agentd/lib/store"
)

// cacheLife bounds how long a change that circumstances does not see can go unnoticed.
const cacheLife = time.Hour

// passing variables change from run to run, and mean nothing to a tool's description.
var passing = []string{"PWD", "OLDPWD", "SHLVL", "_", config.BaseURL.Variable(), config.Model.Variable()}

// descriptions remembers what the bundled tools said when they were ready, since starting them all
// takes longer than the rest of a turn's start. Other tools may depend on anything, so are always asked.
type descriptions struct {
	folder        string
	circumstances string
}

func openDescriptions(state store.Dir) *descriptions {
	var facts strings.Builder
	for _, entry := range slices.Sorted(slices.Values(os.Environ())) {
		if name, _, _ := strings.Cut(entry, "="); !slices.Contains(passing, name) {
			facts.WriteString(entry + "\x00")
		}
	}
	// A folder's time changes when a program is installed in it or removed.
	for _, path := range append(filepath.SplitList(os.Getenv("PATH")), state.Join("settings.jsonl"), state.Join("secrets.json"), state.Join(".env")) {
		facts.WriteString(stamp(path))
	}
	return &descriptions{state.Join("described"), facts.String()}
}

func stamp(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return "absent\x00"
	}
	return fmt.Sprint(path, info.Size(), info.ModTime().UnixNano(), "\x00")
}

// heading is the first line of a group's file, and the description is the rest.
func (d *descriptions) heading(g *Group) []byte {
	return fmt.Appendln(nil, store.Sum(fmt.Append(nil, d.circumstances, stamp(g.Path), time.Now().Truncate(cacheLife).Unix())))
}

func (d *descriptions) load(g *Group) (output []byte, ok bool) {
	if d == nil || !bundled(g.Path) {
		return nil, false
	}
	data, _ := os.ReadFile(filepath.Join(d.folder, g.Name)) // it may be deleted at any time
	return bytes.CutPrefix(data, d.heading(g))
}

// save is not careful: a file that is torn does not parse, and the tool is asked again.
func (d *descriptions) save(g *Group, output []byte) {
	if d != nil && bundled(g.Path) && g.State == Usable && g.Reason == "" {
		_ = os.Mkdir(d.folder, store.FolderMode)
		_ = os.WriteFile(filepath.Join(d.folder, g.Name), append(d.heading(g), output...), store.FileMode)
	}
}
