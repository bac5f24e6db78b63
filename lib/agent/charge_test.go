package agent_test

import (
	"bytes"
	"os"
	"syscall"
	"testing"
	"time"

	"agentd/lib/bill"
	"agentd/lib/event"
	"agentd/lib/store"
	"agentd/lib/testkit"
)

func billedAndLogged(t *testing.T, session store.Session) (billed bill.Total, logged int) {
	book, err := bill.Load(session.State)
	testkit.Must(t, err)
	testkit.Must(t, session.Reader(0).Read(func(e *event.Event) error {
		if e.Usage != nil {
			logged++
		}
		return nil
	}))
	return book.Total(bill.Filter{}), logged
}

func TestAReplyThatAKillCutShortIsEstimatedOnce(t *testing.T) {
	model := testkit.NewModel(t, "say Half of a reply\nhang")
	world := testkit.NewWorld(t, model.Env()...)
	runner := world.Start(world.Command("agent-run", "go"))
	session := world.Last()
	world.AwaitEvent(session, event.AssistantDelta, 1)
	testkit.Stop(runner, syscall.SIGKILL)
	testkit.Await(t, "the lock to be free", func() bool { return !session.Attached() })
	testkit.Must(t, os.CopyFS(world.State.Session("copy").Folder, os.DirFS(session.Folder)))
	for _, id := range []string{session.ID, "copy", session.ID} {
		world.Run("agent-run", "--session", id, "!true")
		if billed, logged := billedAndLogged(t, world.State.Session(id)); billed.Calls != 1 || billed.Estimated != 1 || billed.Output == 0 || logged != 1 {
			t.Errorf("after %s went on, the bill is %+v, and its log has %d charges", id, billed.Sum, logged)
		}
	}
}

func TestAChargeThatMissedTheLogIsNotMadeAgain(t *testing.T) {
	world := testkit.NewWorld(t, testkit.NewModel(t, "say A whole reply.").Env()...)
	world.Run("agent-run", "go")
	session := world.Last()
	log, _ := os.ReadFile(session.Events)
	testkit.Must(t, os.Truncate(session.Events, int64(bytes.Index(log, []byte(event.AssistantMessage)))))
	world.Run("agent-run", "--session", "last", "!true")
	if billed, logged := billedAndLogged(t, session); billed.Calls != 1 || billed.Estimated != 0 || logged != 1 {
		t.Errorf("the bill is %+v, and the log has %d charges", billed.Sum, logged)
	}
}

func TestKillingAtRandomKeepsTheBillAndTheLogInStep(t *testing.T) {
	model := testkit.NewModel(t, "")
	model.Answer = func(testkit.Request) string {
		return "say One more.\ncall list_dir {\"path\":\"" + store.NewRequestID() + "\"}"
	}
	world := testkit.NewWorld(t, model.Env()...)
	world.Run("agent-run", "!true")
	session := world.Last()
	const rounds = 30
	for _, random := range testkit.Seeded(rounds) {
		asked := len(model.Requests())
		runner := world.Start(world.Command("agent-run", "--session", "last", "go"))
		testkit.Await(t, "a request", func() bool { return len(model.Requests()) > asked })
		time.Sleep(time.Duration(random.IntN(5000)) * time.Microsecond) // the moment of the kill, not a wait
		testkit.Stop(runner, syscall.SIGKILL)
		testkit.Await(t, "the lock to be free", func() bool { return !session.Attached() })
	}
	world.Run("agent-run", "--session", "last", "!true")
	ledger, _ := os.ReadFile(world.State.Join("usage.jsonl")) // before Load can mend it
	billed, logged := billedAndLogged(t, session)
	asked := len(model.Requests())
	if lines := bytes.Count(ledger, []byte(`"input"`)); billed.Calls != logged || lines != logged || logged > asked || logged < max(1, asked-rounds) {
		t.Errorf("%d requests made %d lines, %d charges in the log and %d on the bill", asked, lines, logged, billed.Calls)
	}
}
