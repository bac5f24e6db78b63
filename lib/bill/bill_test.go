package bill_test

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"agentd/lib/bill"
	"agentd/lib/event"
	"agentd/lib/model"
	"agentd/lib/store"
	"agentd/lib/testkit"
)

func newCharge(session string, at time.Time, cost float64) bill.Charge {
	return bill.Charge{Time: event.Time{Time: at}, Session: session, Usage: event.Usage{
		ID: bill.NewID(session), Turn: 1, Provider: "openai", Model: "m", Input: 10, Output: 1, Cost: &cost,
	}}
}

func load(t testing.TB, dir store.Dir) *bill.Book {
	book, err := bill.Load(dir)
	if err != nil {
		t.Fatal(err)
	}
	return book
}

// step writes a charge as a runner does: to the ledger, then to the log.
func step(dir store.Dir, session string, padding int) error {
	charge := newCharge(session, time.Now(), 1)
	line, _ := event.AppendLine(nil, event.Event{Time: charge.Time, Type: event.AssistantMessage, Text: strings.Repeat("x", padding), Usage: &charge.Usage})
	if err := bill.Append(dir, charge); err != nil {
		return err
	}
	if err := os.MkdirAll(dir.Session(session).Folder, 0o700); err != nil {
		return err
	}
	return store.AppendUnsynced(dir.Session(session).Events, line)
}

func TestNoMishapLosesOrDoublesACharge(t *testing.T) {
	for seed, random := range testkit.Seeded(30) {
		dir, made := store.Dir(t.TempDir()), 0
		ledger := dir.Join("usage.jsonl")
		for round := range 15 {
			session := fmt.Sprint("s", round)
			before, _ := os.ReadFile(ledger)
			for range 1 + random.IntN(4) {
				testkit.Must(t, step(dir, session, random.IntN(100_000))) // long enough for the index to be saved
				made++
			}
			if random.IntN(2) == 0 {
				load(t, dir)
			}
			data, _ := os.ReadFile(ledger)
			cut := len(before) + random.IntN(len(data)-len(before))
			switch random.IntN(7) {
			case 0: // power cuts
				data = data[:cut]
			case 1:
				clear(data[cut:])
			case 2:
				data = append(data, data[:len(before)]...)
			case 3:
				testkit.Must(t, os.CopyFS(dir.Session(session+"-copy").Folder, os.DirFS(dir.Session(session).Folder)))
				data = data[:cut]
			case 4:
				testkit.Must(t, os.RemoveAll(dir.Session(session).Folder))
			case 5:
				if index, _ := os.ReadFile(dir.Join("usage.index")); len(index) > 0 {
					index[random.IntN(len(index))]++
					testkit.Must(t, os.WriteFile(dir.Join("usage.index"), index, 0o600))
				}
			case 6: // a torn line that the next was fused with
				data = bytes.Join([][]byte{before, data[len(before):]}, []byte(`{"time":"2027-01`))
				testkit.Must(t, os.RemoveAll(dir.Session(session).Folder))
			}
			testkit.Must(t, os.WriteFile(ledger, data, 0o600))
			if got := load(t, dir).Total(bill.Filter{}); got.Calls != made || *got.Cost != float64(made) {
				t.Fatalf("seed %d, round %d: %+v, want %d", seed, round, got.Sum, made)
			}
		}
	}
}

func TestReadersAddNothingWhileRunnersWrite(t *testing.T) {
	dir := store.Dir(t.TempDir())
	var group sync.WaitGroup
	for runner := range 4 {
		group.Go(func() {
			for i := range 200 {
				err := step(dir, fmt.Sprint("s", runner), 2000)
				if err == nil && i%10 == 0 {
					_, err = bill.Load(dir)
				}
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	group.Wait()
	data, _ := os.ReadFile(dir.Join("usage.jsonl"))
	book := load(t, dir)
	if lines, calls := bytes.Count(data, []byte(`"id"`)), book.Total(bill.Filter{}).Calls; lines != 800 || calls != 800 || book.Damaged > 0 {
		t.Errorf("%d lines, %d calls and %d damaged, want 800", lines, calls, book.Damaged)
	}
}

func TestADayIsTheUsersOwn(t *testing.T) {
	dir, start := store.Dir(t.TempDir()), time.Date(2026, 9, 4, 0, 0, 0, 0, time.UTC)
	var charges []bill.Charge
	for at := start; at.Before(start.AddDate(0, 2, 0)); at = at.Add(14 * time.Minute) {
		charges = append(charges, newCharge("s", at, 1))
	}
	testkit.Must(t, bill.Append(dir, charges...))
	// Santiago skips the midnight of September 6, and Lord Howe moves by half an hour.
	for _, name := range []string{"UTC", "Asia/Kathmandu", "America/Santiago", "Australia/Lord_Howe", "America/Los_Angeles"} {
		zone, err := time.LoadLocation(name)
		testkit.Must(t, err)
		want := map[string]int{}
		for _, charge := range charges {
			want[charge.Time.In(zone).Format(time.DateOnly)]++
			want[charge.Time.In(zone).Format("2006-01")]++
		}
		book := load(t, dir)
		for _, group := range book.Groups(bill.Filter{}, bill.By{Day: true}, zone) {
			noon, _ := time.ParseInLocation("2006-01-02 15", group.Day+" 12", zone)
			got := book.Overview(noon)
			if group.Calls != want[group.Day] || got.Today.Calls != want[group.Day] || got.Month.Calls != want[group.Day[:7]] {
				t.Errorf("%s in %s: %d and %+v, want %d", group.Day, name, group.Calls, got, want[group.Day])
			}
		}
	}
}

func TestTheBudgetWarnsOnceAtEachMarkOfEachMonth(t *testing.T) {
	dir, january := store.Dir(t.TempDir()), time.Date(2027, 1, 31, 23, 0, 0, 0, time.UTC)
	for i, c := range []struct {
		session string
		hours   int
		cost    float64
		want    string
	}{
		{"a", 0, 7, ""}, {"a", 0, 1, "$8.00, which is 80%"}, {"a", 0, 1, ""}, {"b", 0, 0, "90%"}, {"a", 0, 1, "100%"}, {"a", 0, 5, ""},
		{"a", 1, 1, ""}, {"a", 1, 20, "$21.00, which is 210% of the budget of $10.00"},
	} {
		now := january.Add(time.Duration(c.hours) * time.Hour)
		testkit.Must(t, bill.Append(dir, newCharge(c.session, now, c.cost)))
		if got, err := bill.MeterOf(dir).Warning(c.session, 10, now); err != nil || (got == "") != (c.want == "") || !strings.Contains(got, c.want) {
			t.Errorf("step %d: %q, %v; want %q", i, got, err, c.want)
		}
	}
}

func TestOnlyMissingCountsAreEstimated(t *testing.T) {
	request := model.Request{System: strings.Repeat("s", 400), Messages: []*model.Message{{Text: strings.Repeat("m", 400)}}}
	for _, c := range []struct {
		given *event.Usage
		want  event.Usage
	}{
		{nil, event.Usage{Input: 204, Output: 30, Reasoning: 10, Estimated: true}},
		{&event.Usage{Input: 7, Output: 2}, event.Usage{Input: 7, Output: 2}},
		{&event.Usage{Output: 2}, event.Usage{Input: 204, Output: 2, Estimated: true}},
		{&event.Usage{Input: 7, Output: 1, Estimated: true}, event.Usage{Input: 7, Output: 30, Reasoning: 10, Estimated: true}},
		{&event.Usage{Input: 7, Output: 2, Cached: -5}, event.Usage{Input: 7, Output: 2}},
	} {
		if got := bill.Count(request, model.Reply{Text: strings.Repeat("t", 80), Reasoning: strings.Repeat("r", 40), Usage: c.given}); got != c.want {
			t.Errorf("%+v became %+v, want %+v", c.given, got, c.want)
		}
	}
}

func BenchmarkAppendWithABudget(b *testing.B) {
	dir := store.Dir(b.TempDir())
	for b.Loop() {
		if err := bill.Append(dir, newCharge("s", time.Now(), 0.01)); err != nil {
			b.Fatal(err)
		}
		if _, err := bill.MeterOf(dir).Warning("s", 50, time.Now()); err != nil {
			b.Fatal(err)
		}
	}
}

// BenchmarkAMillionCharges has a year of them, in turns of 20 and sessions of 200.
func BenchmarkAMillionCharges(b *testing.B) {
	dir, now := store.Dir(b.TempDir()), time.Now()
	for session := range 5000 {
		charges := make([]bill.Charge, 200)
		for i := range charges {
			charges[i] = newCharge(fmt.Sprint("s", session), now.Add(time.Duration(session*200+i-1e6)*30*time.Second), 0.01)
			charges[i].Turn = 1 + i/20
		}
		if err := bill.Append(dir, charges...); err != nil {
			b.Fatal(err)
		}
	}
	for _, name := range []string{"unindexed", "indexed"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if name == "unindexed" {
					os.Remove(dir.Join("usage.index"))
				}
				load(b, dir).Overview(now)
			}
		})
	}
}
