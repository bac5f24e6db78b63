package agent_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agentd/lib/event"
	"agentd/lib/testkit"
)

func TestASnapshotIsUsedOnlyWhileItFitsTheLog(t *testing.T) {
	t.Parallel()
	replace := func(path, old, with string) {
		data, err := os.ReadFile(path)
		if !bytes.Contains(data, []byte(old)) {
			t.Fatalf("%s lacks %q: %v", path, old, err)
		}
		testkit.Must(t, os.WriteFile(path, bytes.ReplaceAll(data, []byte(old), []byte(with)), 0o600))
	}
	// The word in the middle of the log is changed each time, so a request shows which was read.
	for name, c := range map[string]struct {
		damage func(log, snapshot string)
		want   string
	}{
		"whole":       {func(_, _ string) {}, "from-saved"},
		"deleted":     {func(_, snapshot string) { os.Remove(snapshot) }, "from-lines"},
		"torn":        {func(_, snapshot string) { testkit.Must(t, os.Truncate(snapshot, 900)) }, "from-lines"},
		"altered":     {func(_, snapshot string) { replace(snapshot, "from-saved", "from-other") }, "from-lines"},
		"another log": {func(log, _ string) { replace(log, "All done", "All gone") }, "from-lines"},
		"shorter log": {func(log, _ string) { replace(log, `"actor":"terminal",`, "") }, "from-lines"},
	} {
		flood := `call bash {"command":"seq 30000"}`
		model := testkit.NewModel(t, flood+"\n\nsay from-saved\n"+flood+"\n\nsay All done\n\n"+`call list_dir {}`+"\n\nsay Again.")
		world := testkit.NewWorld(t, model.Env()...)
		world.Run("agent-run", "first")
		session := world.Last()
		replace(session.Events, "from-saved", "from-lines")
		c.damage(session.Events, filepath.Join(session.Folder, "snapshot.json"))
		world.Run("agent-run", "--session", session.ID, "second")
		requests := model.Requests()
		if before := strings.TrimSuffix(requests[2].Body, "]}"); !strings.HasPrefix(requests[3].Body, strings.ReplaceAll(before, "from-saved", c.want)) {
			t.Errorf("%s: the request is not the last one, extended, with %q", name, c.want)
		}
		if calls := testkit.Events(session, event.ToolCall); len(calls) != 3 || calls[2].Call != "c3" || count(world, event.UserMessage) != 2 {
			t.Errorf("%s: a call's id or a message was used again", name)
		}
		world.Run("agent-log", "verify")
	}
}
