package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"agentd/lib/event"
)

// ErrRemoved means that the session's folder is gone.
var ErrRemoved = errors.New("the session has been removed")

// Enough may be returned by a visitor to end a read early and without error.
var Enough = errors.New("enough") //nolint:staticcheck // a signal, like fs.SkipAll

// Damage is a part of a log that is not an event.
type Damage struct {
	Offset int64
	Cause  string
}

func (d Damage) String() string { return fmt.Sprintf("bad line at byte %d: %s", d.Offset, d.Cause) }

// Reader reads a session's events in order, and can be called again for more.
type Reader struct {
	Tail
	// OnDamage, if set, hears of each line that is skipped.
	OnDamage func(Damage)
	// Line is the text of the event being visited.
	Line Line

	session Session
}

// Reader returns a reader that starts at a byte offset.
func (s Session) Reader(offset int64) *Reader {
	return &Reader{Tail: Tail{Path: s.Events, Offset: offset}, session: s}
}

// Read passes each event not yet read to visit.
func (r *Reader) Read(visit func(*event.Event) error) error {
	return withoutEnough(r.read(visit))
}

func (r *Reader) read(visit func(*event.Event) error) error {
	return r.Tail.Read(func(line Line) error { return r.parse(line, visit) })
}

func (r *Reader) parse(line Line, visit func(*event.Event) error) error {
	e, err := event.Parse(line.Data)
	if line.TooLong {
		err = fmt.Errorf("longer than %d MiB", event.MaxLine>>20)
	}
	if err != nil {
		if r.OnDamage != nil {
			r.OnDamage(Damage{Offset: line.Offset, Cause: err.Error()})
		}
		return nil
	}
	r.Line = line
	return visit(e)
}

// Skim is Read for a fold that has no use for terminal output and deltas, which are most of a long
// log. It passes over them undecoded, except at the end, where they hold the latest seq and time.
func (r *Reader) Skim(visit func(*event.Event) error) error {
	// The last line may be torn, so the one before it is kept too.
	var skipped [2]Line
	err := r.Tail.Read(func(line Line) error {
		if isStreamed(line.Data) {
			skipped[0], skipped[1] = skipped[1], Line{Data: append(skipped[0].Data[:0], line.Data...), Offset: line.Offset}
			return nil
		}
		return r.parse(line, func(e *event.Event) error {
			skipped[0].Data, skipped[1].Data = skipped[0].Data[:0], skipped[1].Data[:0]
			return visit(e)
		})
	})
	for _, line := range skipped {
		if err == nil && len(line.Data) > 0 {
			err = r.parse(line, visit)
		}
	}
	return withoutEnough(err)
}

// isStreamed goes by the place where Append puts the type, straight after the time.
func isStreamed(line []byte) bool {
	_, rest, _ := bytes.Cut(line[:min(len(line), 96)], []byte(`Z","type":"`))
	kind, _, _ := bytes.Cut(rest, []byte(`"`))
	switch event.Type(kind) {
	case event.TermOutput, event.AssistantDelta, event.AssistantReasoning:
		return line[len(line)-1] == '}'
	}
	return false
}

// Follow is Read that goes on as the log grows. It calls caughtUp at each pause, and about once a
// second when nothing happens.
func (r *Reader) Follow(ctx context.Context, visit func(*event.Event) error, caughtUp func() error) error {
	changed, stop := Watch(r.Path)
	defer stop()
	for {
		err := r.read(visit)
		if err == nil {
			err = caughtUp()
		}
		if err != nil {
			return withoutEnough(err)
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		if !r.session.Exists() {
			return ErrRemoved
		}
	}
}

func withoutEnough(err error) error {
	if errors.Is(err, Enough) {
		return nil
	}
	return err
}
