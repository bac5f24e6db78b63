// Package secret keeps keys out of logs, inboxes, blobs and child processes.
package secret

import (
	"bytes"
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"agentd/lib/event"
)

const (
	// A run of minFragment bytes of a secret is redacted by itself, which catches a key that a
	// terminal wrapped or a size limit cut.
	minFragment = 16
	// Every such run holds one whole aligned piece, so only pieces are searched for.
	pieceSize = minFragment / 2
)

var (
	markerPattern = regexp.MustCompile(`\[redacted:[A-Za-z0-9_]+\]`)
	notInMarker   = regexp.MustCompile(`[^A-Za-z0-9_]`)
)

// ErrMarker refuses a write that would put a marker where a secret was.
var ErrMarker = errors.New("refused: this holds a redaction marker, which stands for a secret that you " +
	"cannot see, and writing it would destroy the real value. Change only the other lines, with patch_file")

// HasMarker reports whether text holds the marker that stands for a secret.
func HasMarker(text string) bool {
	return strings.Contains(text, "[redacted:") && markerPattern.MatchString(text)
}

// Redactor replaces known secrets with a marker. Its zero value knows none.
type Redactor struct {
	secrets []known
	pieces  []piece
}

type known struct{ value, marker string }

type piece struct {
	known
	start, end int
	inJSON     []byte
}

type match struct {
	start, end int
	marker     string
}

// NewRedactor returns a redactor for secrets, which maps each value to its name.
func NewRedactor(secrets map[string]string) *Redactor {
	r := new(Redactor)
	for value, name := range secrets {
		if value != "" {
			r.secrets = append(r.secrets, known{value, "[redacted:" + notInMarker.ReplaceAllString(name, "_") + "]"})
		}
	}
	slices.SortFunc(r.secrets, func(a, b known) int { return cmp.Compare(a.value, b.value) })
	for _, secret := range r.secrets {
		size := pieceSize
		if !hasFragments(secret) {
			size = len(secret.value)
		}
		for start := 0; start+size <= len(secret.value); start += size {
			quoted := event.JSON(secret.value[start : start+size])
			r.pieces = append(r.pieces, piece{secret, start, start + size, quoted[1 : len(quoted)-1]})
		}
	}
	return r
}

// hasFragments reports whether a part of a secret gives it away. A part of a password made of words
// may well be a project's name, and only plain ASCII can be cut anywhere and still be found in JSON.
func hasFragments(secret known) bool {
	random := strings.HasSuffix(secret.marker, "_KEY]") || strings.HasSuffix(secret.marker, "_TOKEN]") ||
		(strings.ContainsAny(secret.value, "0123456789") && !strings.Contains(secret.marker, "PASSWORD"))
	return random && len(secret.value) > minFragment && !strings.ContainsFunc(secret.value, func(c rune) bool { return c > '~' })
}

// Redact returns text without its secrets.
func (r *Redactor) Redact(text string) string { return mask(text, 0, r.find(text)) }

// find returns the places that hold a secret or a long fragment of one, in order.
func (r *Redactor) find(text string) []match {
	if len(r.pieces) == 0 {
		return nil
	}
	matches := r.findLiteral(text)
	if shown := withoutColour(text); len(shown.gaps) > 0 {
		for _, m := range r.findLiteral(shown.text) {
			matches = append(matches, match{shown.source(m.start), shown.source(m.end-1) + 1, m.marker})
		}
	}
	slices.SortStableFunc(matches, func(a, b match) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	return matches
}

func (r *Redactor) findLiteral(text string) []match {
	var matches []match
	for _, p := range r.pieces {
		for from := 0; ; {
			at := strings.Index(text[from:], p.value[p.start:p.end])
			if at < 0 {
				break
			}
			m := p.grow(text, from+at)
			if m.end-m.start >= min(minFragment, len(p.value)) {
				matches = append(matches, m)
			}
			from += at + 1
		}
	}
	return matches
}

// grow extends a piece found at text[at:] for as long as text goes on agreeing with the secret.
func (p piece) grow(text string, at int) match {
	start, end := at, at+p.end-p.start
	for i := p.start; i > 0 && start > 0 && text[start-1] == p.value[i-1]; i-- {
		start--
	}
	for i := p.end; i < len(p.value) && end < len(text) && text[end] == p.value[i]; i++ {
		end++
	}
	return match{start, end, p.marker}
}

// mask returns text[from:] with a marker in place of each match.
func mask(text string, from int, matches []match) string {
	if len(matches) == 0 {
		return text[from:]
	}
	var out strings.Builder
	for _, m := range matches {
		if m.end <= from {
			continue
		}
		if m.start >= from || out.Len() == 0 {
			out.WriteString(text[from:max(from, m.start)])
			out.WriteString(m.marker)
		}
		from = m.end
	}
	return out.String() + text[from:]
}

// RedactJSON redacts every string in a line of JSON, so that no field can be forgotten.
func (r *Redactor) RedactJSON(line []byte) (redacted []byte, changed bool) {
	coloured := len(r.pieces) > 0 && bytes.Contains(line, []byte(`\u001b[`))
	if !coloured && !slices.ContainsFunc(r.pieces, func(p piece) bool { return bytes.Contains(line, p.inJSON) }) {
		return line, false
	}
	var out bytes.Buffer
	decoder := jsontext.NewDecoder(bytes.NewBuffer(line), event.Lenient)
	encoder := jsontext.NewEncoder(&out, event.Lenient)
	for {
		token, err := decoder.ReadToken()
		if err != nil {
			return out.Bytes(), changed
		}
		if token.Kind() == '"' {
			text := token.String()
			clean := r.Redact(text)
			token, changed = jsontext.String(clean), changed || clean != text
		}
		_ = encoder.WriteToken(token) // tokens that were read in this order can be written in it
	}
}
