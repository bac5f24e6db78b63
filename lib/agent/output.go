package agent

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"agentd/lib/event"
	"agentd/lib/internal/picture"
	"agentd/lib/plain"
	"agentd/lib/secret"
	"agentd/lib/store"
)

const (
	// keptTail is how much of a job's output is logged after the gap.
	keptTail = 64 << 10
	// maxResult is the most text that the model gets from one call.
	maxResult = 64 << 10
	// maxExtra bounds the other parts of a tool's event, so that its line can always be written.
	maxExtra = 1 << 20
)

// output is one call's terminal stream on its way to the log.
type output struct {
	redacting secret.Stream
	logged    int64
	// Past the limit, tail holds the latest pieces, and skipped counts the bytes before them.
	tail      []string
	tailBytes int
	skipped   int64
}

// admit returns the part of text that is logged now.
func (o *output) admit(text string) string {
	if o.logged < event.MaxOutput {
		o.logged += int64(len(text))
		return text
	}
	o.tail, o.tailBytes = append(o.tail, text), o.tailBytes+len(text)
	for len(o.tail) > 1 && o.tailBytes-len(o.tail[0]) >= keptTail {
		o.skipped, o.tailBytes = o.skipped+int64(len(o.tail[0])), o.tailBytes-len(o.tail[0])
		o.tail[0] = ""
		o.tail = o.tail[1:]
	}
	return ""
}

// recordFromTool is the only way from a tool to the log.
func (r *Runner) recordFromTool(e *event.Event) {
	if e.Type != event.TermOutput {
		r.takeIn(e)
	}
	over := e.Type == event.JobEnd || (e.Type == event.ToolResult && !e.Running)
	if over {
		defer r.handBack(e.Call, store.Request{})
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	o := r.outputs[e.Call]
	switch {
	case e.Type == event.TermOutput:
		if o == nil {
			o = new(output)
			r.outputs[e.Call] = o
		}
		r.appendOutput(e.Call, o.admit(o.redacting.Write(r.redactor, e.Text)))
		return
	case o != nil && over:
		delete(r.outputs, e.Call)
		r.appendOutput(e.Call, o.admit(o.redacting.Flush(r.redactor)))
		if o.skipped > 0 {
			r.append(event.Event{Type: event.TermGap, Call: e.Call, Bytes: o.skipped})
		}
		r.appendOutput(e.Call, strings.Join(o.tail, ""))
	}
	if r.append(*e); e.Type == event.ScreenFrame {
		r.evictFrames()
	}
}

// appendOutput needs mu.
func (r *Runner) appendOutput(call, text string) {
	for text != "" {
		piece := plain.Head(text, maxExtra)
		r.append(event.Event{Type: event.TermOutput, Call: call, Text: piece})
		text = text[len(piece):]
	}
}

// takeIn stores the blob that an event names, and cuts the event down to size.
func (r *Runner) takeIn(e *event.Event) {
	if e.Blob != "" {
		var err error
		if e.Blob, e.Bytes, err = r.keepStaged(e.Blob, e.Type == event.ToolResult); err != nil {
			e.Text = strings.TrimSpace(e.Text + "\n[its blob was dropped: " + err.Error() + "]")
		}
	}
	if len(e.Text) > maxResult {
		text := r.secrets().Redact(e.Text) // before the cut, which could halve a secret
		e.Text = fmt.Sprintf("%s\n[cut, from %d bytes]\n%s", plain.Head(text, maxResult/2), len(text), plain.Tail(text, maxResult/2))
		if e.Full, _ = r.session.PutBlob([]byte(text)); e.Full != "" { // without it, the cut still stands
			e.Bytes = int64(len(text))
		}
	}
	if len(event.JSON(e)) > 4*maxExtra {
		*e = event.Event{Type: e.Type, Call: e.Call, OK: e.OK, Running: e.Running, Text: e.Text + "\n[its other fields were dropped, being over 4 MiB]"}
	}
}

// keepStaged moves a staged file into the session's blobs. What the model is to see must be a picture.
func (r *Runner) keepStaged(name string, forModel bool) (blob string, size int64, err error) {
	staging, err := os.OpenRoot(r.session.Staging())
	if err != nil {
		return "", 0, err
	}
	defer staging.Close()
	name = filepath.Base(name)
	defer staging.Remove(name)
	if info, err := staging.Lstat(name); err != nil || !info.Mode().IsRegular() || info.Size() > store.MaxBlob {
		return "", 0, fmt.Errorf("%s is not a file of at most %d MiB in $AGENT_BLOBS", name, store.MaxBlob>>20)
	}
	data, err := staging.ReadFile(name)
	if err == nil && forModel {
		data, _, err = picture.Prepare(data)
	}
	if err != nil {
		return "", 0, err
	}
	blob, err = r.session.PutBlob([]byte(r.secrets().Redact(string(data))))
	return blob, int64(len(data)), err
}
