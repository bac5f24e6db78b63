package agent

import (
	"fmt"
	"slices"
	"testing"

	"agentd/lib/event"
	"agentd/lib/secret"
	"agentd/lib/testkit"
)

func TestASnapshotEvictsTheSameFrames(t *testing.T) {
	for seed, random := range testkit.Seeded(10) {
		session, err := testkit.NewWorld(t).State.NewSession()
		testkit.Must(t, err)
		live, err := openRecorder(session, new(secret.Redactor))
		testkit.Must(t, err)
		for i := range 60 {
			e := event.Event{Type: event.ScreenFrame, Call: fmt.Sprint("c", i/7), Blob: fmt.Sprint(random.IntN(40)), Bytes: 10}
			if random.IntN(9) == 0 {
				e.Type = event.ToolResult
			}
			if live.record(e); i == 30+seed {
				live.log.SaveSnapshot(&live.folds, 0)
			}
		}
		live.record(event.Event{Type: event.TermOutput, Call: "c1", Text: "the last seq is in a line that is skimmed"})
		var resumed folds
		offset, err := resumed.restore(session)
		testkit.Must(t, err)
		want, got := live.film.surplus(100), resumed.film.surplus(100)
		if offset == 0 || len(want) == 0 || !slices.Equal(want, got) || resumed.status.Seq != 61 {
			t.Errorf("case %d: from byte %d to seq %d, it evicts %v, not %v", seed, offset, resumed.status.Seq, got, want)
		}
		testkit.Must(t, live.close())
	}
}
