package inspect

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"agentd/lib/event"
	"agentd/lib/status"
	"agentd/lib/store"
)

// Report is the outcome of checking a session.
type Report struct {
	Session  string   `json:"session"`
	OK       bool     `json:"ok"`
	Events   int64    `json:"events"`
	Problems []string `json:"problems"`
}

type verifier struct {
	Report
	session  store.Session
	standing status.Status
	calls    map[string]bool
	files    map[string]bool
	frames   map[string]int64
}

// Verify checks that a log is whole: every line, every number, every call, and every file that it names.
func Verify(session store.Session) (Report, error) {
	v := &verifier{Report: Report{Session: session.ID}, session: session, calls: map[string]bool{}, files: map[string]bool{}, frames: map[string]int64{}}
	wasAttached := session.Attached()
	reader := session.Reader(0)
	reader.OnDamage = func(damage store.Damage) { v.problem("%s", damage) }
	err := reader.Read(func(e *event.Event) error {
		v.check(e)
		v.standing.Apply(e)
		v.Events++
		return nil
	})
	if info, err := os.Stat(session.Events); err == nil && info.Size() > reader.Offset && !wasAttached && !session.Attached() {
		v.problem("the last line, from byte %d, is incomplete", reader.Offset)
	}
	for _, blob := range slices.Sorted(maps.Keys(v.frames)) {
		v.checkFile(v.frames[blob], "blob", blob, session.Blob)
	}
	if v.Events == 0 {
		v.problem("there are no events")
	}
	v.OK = len(v.Problems) == 0
	return v.Report, err
}

func (v *verifier) problem(format string, args ...any) {
	v.Problems = append(v.Problems, fmt.Sprintf(format, args...))
}

func (v *verifier) check(e *event.Event) {
	switch expected := v.standing.Seq + 1; {
	case e.Seq > expected:
		v.problem("seq jumps from %d to %d, so events are missing", expected-1, e.Seq)
	case e.Seq < expected:
		v.problem("seq %d follows %d", e.Seq, expected-1)
	case e.Seq == 1 && e.Type != event.SessionStart:
		v.problem("the first event is %s, not session.start", e.Type)
	}
	switch e.Type {
	case event.ToolCall:
		if v.calls[e.Call] {
			v.problem("seq %d: call %s is made a second time", e.Seq, e.Call)
		}
		v.calls[e.Call] = true
	case event.ToolResult:
		if !slices.Contains(v.standing.Calls, e.Call) {
			v.problem("seq %d: a result for %s, which is not an open call", e.Seq, e.Call)
		}
	case event.TurnEnd:
		for _, call := range v.standing.Calls {
			if !slices.Contains(v.standing.Held, call) {
				v.problem("seq %d: the turn ends with no result for %s", e.Seq, call)
			}
		}
	}
	if e.Type == event.ScreenFrame {
		v.frames[e.Blob] = e.Seq // it may yet be evicted
	} else {
		v.checkFile(e.Seq, "blob", e.Blob, v.session.Blob)
	}
	for _, blob := range e.Images {
		v.checkFile(e.Seq, "blob", blob, v.session.Blob)
	}
	for _, blob := range e.Evicted {
		delete(v.frames, blob)
	}
	v.checkFile(e.Seq, "blob", e.Full, v.session.Blob)
	// An exported session has no undo folder at all, and is whole without it.
	if _, err := os.Stat(v.session.Undo()); err == nil {
		v.checkFile(e.Seq, "undo copy", e.Before, func(name string) ([]byte, error) {
			return os.ReadFile(filepath.Join(v.session.Undo(), filepath.Base(name)))
		})
	}
}

func (v *verifier) checkFile(seq int64, kind, name string, read func(string) ([]byte, error)) {
	if name == "" || v.files[kind+name] {
		return
	}
	v.files[kind+name] = true
	if data, err := read(name); err != nil {
		v.problem("seq %d: the %s %s is missing", seq, kind, name)
	} else if store.Sum(data) != name {
		v.problem("seq %d: the %s %s has been changed", seq, kind, name)
	}
}
