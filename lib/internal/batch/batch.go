// Package batch gathers a stream of small writes into fewer, larger pieces of text.
package batch

import (
	"bytes"
	"regexp"
	"sync"
	"time"
	"unicode/utf8"
)

const (
	fullSize = 64 << 10
	// An escape sequence that is still open after this many bytes is not waited for.
	maxEscape = 256
)

// Writer ends a piece at a line's end where it can, so that grep finds whole lines, and never inside
// a character or an escape sequence. Nothing complete waits longer than two intervals.
type Writer struct {
	interval time.Duration
	emit     func(string)

	mu     sync.Mutex
	buffer []byte
	timer  *time.Timer
}

// NewWriter returns a writer that calls emit, never concurrently, with each piece.
func NewWriter(interval time.Duration, emit func(string)) *Writer {
	return &Writer{interval: interval, emit: emit}
}

// Write never fails. It blocks while emit does.
func (w *Writer) Write(data []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.buffer = append(w.buffer, data...); len(w.buffer) >= fullSize {
		w.send(w.bestCut())
	}
	w.schedule()
	return len(data), nil
}

// Flush emits all that is complete.
func (w *Writer) Flush() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.send(complete(w.buffer))
}

// Close emits everything.
func (w *Writer) Close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.timer != nil {
		w.timer.Stop()
		w.timer = nil
	}
	w.send(len(w.buffer))
	w.buffer = nil
}

func (w *Writer) schedule() {
	if w.timer == nil && len(w.buffer) > 0 {
		w.timer = time.AfterFunc(w.interval, w.tick)
	}
}

func (w *Writer) tick() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.timer = nil
	if cut := w.bestCut(); cut > 0 {
		w.send(cut)
		w.schedule()
	}
}

func (w *Writer) bestCut() int {
	if newline := bytes.LastIndexByte(w.buffer, '\n'); newline >= 0 {
		return newline + 1
	}
	return complete(w.buffer)
}

func (w *Writer) send(size int) {
	if size > 0 {
		w.emit(string(w.buffer[:size]))
		w.buffer = w.buffer[:copy(w.buffer, w.buffer[size:])]
	}
}

var openEscape = regexp.MustCompile(`\x1b(\[[0-?]*[ -/]*|[\]P_^X][^\a\x1b]*\x1b?|[ -/]*)$`)

// complete returns the length of data without an unfinished character or escape sequence at its end.
func complete(data []byte) int {
	from := max(0, len(data)-maxEscape)
	if bytes.IndexByte(data[from:], 0x1b) >= 0 {
		if open := openEscape.FindIndex(data[from:]); open != nil {
			return from + open[0]
		}
	}
	for start := len(data) - 1; start >= max(0, len(data)-utf8.UTFMax); start-- {
		if utf8.RuneStart(data[start]) {
			if !utf8.FullRune(data[start:]) {
				return start
			}
			break
		}
	}
	return len(data)
}
