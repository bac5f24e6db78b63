package sh

import (
	"cmp"
	"fmt"
	"strings"

	"agentd/lib/plain"
	"agentd/lib/term"
	"agentd/lib/tool"
)

// modelLimit is how much of a job's output one result holds.
var modelLimit = term.Limit{HeadLines: 100, Lines: 600, Bytes: 16 << 10}

// resultData is what a script reads.
type resultData struct {
	Exit    *int   `json:"exit,omitzero"`
	Job     string `json:"job,omitzero"`
	Waiting bool   `json:"waiting,omitzero"`
	// Secret says that what it waits for will not be echoed.
	Secret bool  `json:"secret,omitzero"`
	Bytes  int64 `json:"bytes,omitzero"`
}

// report returns the output that the model has not read, and how the job stands.
func (j *job) report(wantsInput bool) (tool.Result, resultData) {
	// Before the output is taken, so that a job is never reported as ended without its last words.
	ended, returned := closed(j.ended), closed(j.returned)
	output, size := j.takeUnread()
	data := resultData{Bytes: size}
	if ended || returned {
		data.Exit = &j.shell.status
	}
	if !ended {
		data.Job, data.Waiting = j.call.Call, wantsInput
		data.Secret = wantsInput && j.shell.terminal.hidesLine()
	}
	var standing string
	switch id := j.call.Call; {
	case j.killed.Load() && ended:
		standing = "[killed]"
	case j.killed.Load():
		standing = fmt.Sprintf("[job %s could not be killed; it may run as another user]", id)
	case ended && j.shell.status == 0:
	case ended:
		standing = fmt.Sprintf("[exit %d]", j.shell.status)
	case returned:
		standing = fmt.Sprintf("[exit %d; its background processes run on as job %s]", j.shell.status, id)
	case wantsInput:
		standing = fmt.Sprintf("[job %s seems to be waiting for input; use the job tool to type, wait or kill]", id)
	default:
		standing = fmt.Sprintf("[still running as job %s; use the job tool to wait, type or kill]", id)
	}
	failed := j.killed.Load() || (data.Exit != nil && *data.Exit != 0)
	return tool.Result{Failed: failed, Text: joinLines(output, standing), Data: data}, data
}

func joinLines(parts ...string) string {
	text := ""
	for _, part := range parts {
		if text != "" && part != "" {
			text += "\n"
		}
		text += part
	}
	return text
}

func (j *job) takeUnread() (text string, size int64) {
	j.mu.Lock()
	defer j.mu.Unlock()
	start := j.all.Bytes - j.unread.Bytes
	excerpt := j.unread.Excerpt(modelLimit)
	if start > 0 {
		// The latest strokes of a program that paints the screen mean nothing without the earlier ones.
		if whole := j.all.Excerpt(modelLimit); whole.Painted && !whole.Cut {
			excerpt = whole
		}
	}
	text = term.Text(excerpt.Tail)
	switch {
	case excerpt.Binary:
		text = fmt.Sprintf("[%d bytes of binary output; send it to a file, or through xxd or strings]", j.unread.Bytes)
	case excerpt.Cut:
		gap := fmt.Sprintf("[output cut: %d lines left out, %d bytes in all; the job tool reads on with id=%s offset=%d]",
			excerpt.LeftOut, j.unread.Bytes, j.call.Call, start+int64(excerpt.HeadBytes))
		text = joinLines(term.Text(excerpt.Head), gap, text)
	}
	j.unread = term.Capture{}
	return text, j.all.Bytes
}

// page returns the output from a byte offset on.
func (j *job) page(offset int64) (tool.Result, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.all.Bytes == 0 {
		return tool.Result{Text: "[no output so far]"}, nil
	}
	if offset < 0 || offset >= j.spool.size {
		return tool.Result{}, fmt.Errorf("offset must be from 0 to below %d, the bytes that are kept of this job's %d", j.spool.size, j.all.Bytes)
	}
	raw, next := j.spool.read(offset, modelLimit.Bytes+1), ""
	if len(raw) > modelLimit.Bytes {
		raw = plain.Head(raw, modelLimit.Bytes)
		raw = cmp.Or(raw[:strings.LastIndexByte(raw, '\n')+1], raw)
		next = fmt.Sprintf("[more with offset=%d, of %d]", offset+int64(len(raw)), j.spool.size)
	}
	text := "[binary output]"
	if !term.IsBinary(raw) {
		text = term.Text(term.Render(strings.ToValidUTF8(raw, "\ufffd")).Lines)
	}
	return tool.Result{Text: joinLines(text, next)}, nil
}
