package agent

import (
	"slices"

	"agentd/lib/event"
)

// film is the fold that keeps a session's frames within its disk budget.
type film struct {
	// frames holds the blobs that only frames name, oldest first, each once.
	frames []*frame
	byBlob map[string]*frame
	// latest holds each call's last frame so far.
	latest map[string]*frame
	newest *frame
	bytes  int64
}

type frame struct {
	blob  string
	bytes int64
	// pinned says that the model saw it, and key counts the clicks and the ends of calls that it shows.
	pinned bool
	key    int
}

func (f *film) apply(e *event.Event) {
	for _, blob := range e.Images {
		f.find(blob, 0).pinned = true
	}
	switch {
	case e.Type == event.BlobEvict:
		for _, blob := range e.Evicted {
			if gone := f.byBlob[blob]; gone != nil {
				f.bytes -= gone.bytes
				delete(f.byBlob, blob)
			}
		}
		f.frames = slices.DeleteFunc(f.frames, func(kept *frame) bool { return f.byBlob[kept.blob] != kept })
	case e.Blob == "":
	case e.Type != event.ScreenFrame:
		f.find(e.Blob, 0).pinned = true
	default:
		f.newest = f.find(e.Blob, e.Bytes)
		if before := f.latest[e.Call]; before != nil {
			before.key--
		}
		f.latest[e.Call] = f.newest
		f.newest.key += 1 + len(e.Click)
	}
}

func (f *film) find(blob string, bytes int64) *frame {
	if f.byBlob == nil {
		f.byBlob, f.latest = map[string]*frame{}, map[string]*frame{}
	}
	if f.byBlob[blob] == nil {
		f.byBlob[blob] = &frame{blob: blob, bytes: bytes}
		f.frames, f.bytes = append(f.frames, f.byBlob[blob]), f.bytes+bytes
	}
	return f.byBlob[blob]
}

// surplus picks frames to delete: the oldest in-between ones, then the oldest of the rest. It goes a
// tenth below the budget, so that a video does not cause an eviction with every frame.
func (f *film) surplus(budget int64) []string {
	if f.bytes <= budget {
		return nil
	}
	var blobs []string
	over := f.bytes - budget*9/10
	for _, keyFrames := range []bool{false, true} {
		for _, old := range f.frames {
			if over > 0 && !old.pinned && old != f.newest && (old.key > 0) == keyFrames {
				blobs, over = append(blobs, old.blob), over-old.bytes
			}
		}
	}
	return blobs
}

// evictFrames logs what goes before deleting it, so that a missing blob is always explained. It needs mu.
func (r *Runner) evictFrames() {
	blobs := r.film.surplus(r.frameBudget.Load())
	if len(blobs) == 0 {
		return
	}
	if r.append(event.Event{Type: event.BlobEvict, Screen: event.Screen{Evicted: blobs}}); r.err == nil {
		r.session.RemoveBlobs(blobs)
	}
}
