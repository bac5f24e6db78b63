package store

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"agentd/lib/event"
	"agentd/lib/secret"
)

var noSecrets = new(secret.Redactor)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newSession(t *testing.T) Session {
	session, err := Dir(t.TempDir()).NewSession()
	must(t, err)
	return session
}

func write(t *testing.T, session Session, texts ...string) {
	log, err := session.Attach(func(*event.Event) {})
	must(t, err)
	defer log.Close()
	for _, text := range texts {
		_, err := log.Append(event.Event{Type: event.Notice, Text: text}, noSecrets)
		must(t, err)
	}
}

// read returns the texts, after checking that they are numbered from 1 without a gap.
func read(t *testing.T, session Session) (texts []string, damaged int) {
	t.Helper()
	reader := session.Reader(0)
	reader.OnDamage = func(Damage) { damaged++ }
	must(t, reader.Read(func(e *event.Event) error {
		if texts = append(texts, e.Text); e.Seq != int64(len(texts)) {
			t.Errorf("event %d has seq %d", len(texts), e.Seq)
		}
		return nil
	}))
	return texts, damaged
}

func TestALogTornAtAnyByteGoesOn(t *testing.T) {
	session := newSession(t)
	write(t, session, "first", "sécond")
	whole, _ := os.ReadFile(session.Events)
	for size := bytes.IndexByte(whole, '\n') + 1; size <= len(whole); size++ {
		must(t, os.WriteFile(session.Events, whole[:size], FileMode))
		write(t, session, "third")
		want := []string{"first", "third"}
		if size >= len(whole)-1 {
			want = []string{"first", "sécond", "third"}
		}
		if got, _ := read(t, session); !slices.Equal(got, want) {
			t.Fatalf("cut at %d: read %q, want %q", size, got, want)
		}
	}
}

func TestDamageHidesNothing(t *testing.T) {
	zeros := strings.Repeat("\x00", 400)
	for _, test := range []struct {
		inserted string
		damaged  int
	}{{zeros, 0}, {zeros + "\n", 0}, {`{"seq":2,"ti` + zeros, 1}, {"garbage\n[1]\n{}\n", 3}, {"\r\n\n", 0}, {strings.Repeat("x", event.MaxLine+1) + "\n", 1}} {
		session := newSession(t)
		write(t, session, "before", "after")
		whole, _ := os.ReadFile(session.Events)
		must(t, os.WriteFile(session.Events, bytes.Replace(whole, []byte("\n"), []byte("\n"+test.inserted), 1), FileMode))
		if got, damaged := read(t, session); !slices.Equal(got, []string{"before", "after"}) || damaged != test.damaged {
			t.Errorf("with %.20q: read %q and %d bad lines", test.inserted, got, damaged)
		}
	}
}

func TestALongLineIsWhole(t *testing.T) {
	session, long := newSession(t), strings.Repeat("x", 12<<20)
	write(t, session, long, "next")
	if got, _ := read(t, session); !slices.Equal(got, []string{long, "next"}) {
		t.Errorf("read %d events", len(got))
	}
}

// fullDisk takes so many more bytes.
type fullDisk struct {
	file *os.File
	room int
}

func (d *fullDisk) Write(data []byte) (int, error) {
	n, _ := d.file.Write(data[:min(len(data), d.room)])
	if d.room -= n; n < len(data) {
		return n, syscall.ENOSPC
	}
	return n, nil
}

func TestAFullDiskIsReportedAndFreesTheReserve(t *testing.T) {
	for room := range 90 {
		session := newSession(t)
		log, err := session.Attach(func(*event.Event) {})
		must(t, err)
		disk := &fullDisk{log.file, room}
		log.out = disk
		want := []string{"first", "last"}
		if _, err := log.Append(event.Event{Type: event.Notice, Text: "first"}, noSecrets); err != nil {
			if _, statErr := os.Stat(log.reserve()); !errors.Is(err, syscall.ENOSPC) || statErr == nil {
				t.Fatalf("room %d: error %v, and the reserve: %v", room, err, statErr)
			}
			want = want[1:]
		}
		disk.room = 1000
		_, err = log.Append(event.Event{Type: event.Notice, Text: "last"}, noSecrets)
		must(t, errors.Join(err, log.Close()))
		if got, _ := read(t, session); !slices.Equal(got, want) {
			t.Fatalf("room %d: read %q, want %q", room, got, want)
		}
	}
}

func TestThereIsOneWriter(t *testing.T) {
	session := newSession(t)
	log, err := session.Attach(func(*event.Event) {})
	must(t, err)
	if _, err := session.Attach(func(*event.Event) {}); !errors.Is(err, ErrLocked) || !session.Attached() {
		t.Fatalf("a second writer got %v", err)
	}
	must(t, log.Close())
	// Looking at the lock must not keep a writer out.
	stop := make(chan struct{})
	defer close(stop)
	go func() {
		for {
			select {
			case <-stop:
				return
			default:
				session.Attached()
			}
		}
	}()
	for range 50 {
		write(t, session, "again")
	}
}

func TestBlobsAreNamedByContent(t *testing.T) {
	session := newSession(t)
	name, err := session.PutBlob([]byte("abc"))
	must(t, err)
	if data, _ := session.Blob(name); name != "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad" || string(data) != "abc" {
		t.Errorf("blob %s holds %q", name, data)
	}
	write(t, session, "x")
	if _, err := session.Blob("../events.jsonl"); err == nil {
		t.Error("a path was taken for a blob's name")
	}
}
