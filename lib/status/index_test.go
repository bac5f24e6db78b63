package status_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"agentd/lib/status"
	"agentd/lib/store"
	"agentd/lib/testkit"
)

func TestTheIndexReadsOnlyWhatLogsHaveGained(t *testing.T) {
	dir := store.Dir(t.TempDir())
	message := `{"seq":1,"time":"2027-01-01T00:00:00Z","type":"user.message","text":"task"}` + "\n"
	for i := range 1000 {
		session := dir.Session(fmt.Sprintf("%04d", i))
		testkit.Must(t, os.MkdirAll(session.Folder, 0o700))
		testkit.Must(t, os.WriteFile(session.Events, []byte(message), 0o600))
	}
	newest := func() status.Summary {
		summaries, err := status.OpenIndex(dir).List()
		if err != nil || len(summaries) != 1000 {
			t.Fatalf("listed %d, %v", len(summaries), err)
		}
		return summaries[0]
	}
	if got := newest(); got.ID != "0999" || got.State != "interrupted" {
		t.Fatalf("got %+v", got)
	}
	// The changed title shows whether the start of the log was read again.
	grown := strings.Replace(message, "task", "anew", 1) + `{"seq":2,"type":"turn.end","reason":"done"}` + "\n"
	testkit.Must(t, os.WriteFile(dir.Session("0999").Events, []byte(grown), 0o600))
	if got := newest(); got.Title != "task" || got.State != "done" {
		t.Errorf("with the index: %+v", got)
	}
	testkit.Must(t, os.Remove(dir.Join("index.json")))
	if got := newest(); got.Title != "anew" || got.State != "done" {
		t.Errorf("without it: %+v", got)
	}
}
