// Package plain has the small operations on text that several packages need.
package plain

import (
	"strings"
	"unicode"
	"unicode/utf8"

	encodings "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode turns a file's bytes into text, honouring and dropping a byte order mark.
func Decode(data []byte) string {
	decoded, _, _ := transform.Bytes(Decoder(), data) // these decoders replace, and never fail
	return string(decoded)
}

// Decoder returns what Decode uses, for a stream.
func Decoder() transform.Transformer { return encodings.BOMOverride(encodings.UTF8.NewDecoder()) }

// Head returns at most size bytes from the start of text, without splitting a character.
func Head(text string, size int) string {
	if len(text) <= size {
		return text
	}
	for size > 0 && !utf8.RuneStart(text[size]) {
		size--
	}
	return text[:size]
}

// Tail returns at most size bytes from the end of text, without splitting a character.
func Tail(text string, size int) string {
	start := max(0, len(text)-max(size, 0))
	for start < len(text) && !utf8.RuneStart(text[start]) {
		start++
	}
	return text[start:]
}

// Shorten is Head with an ellipsis where it cut.
func Shorten(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return Head(text, size) + "…"
}

// OneLine is Shorten with each run of white space made one space.
func OneLine(text string, size int) string {
	return Shorten(strings.Join(strings.Fields(Head(text, 8*size)), " "), size)
}

// Inert makes any text safe to print or show. Controls other than newline and tab, and the marks
// that reorder text, become visible symbols, so that they can neither act nor hide part of a command.
func Inert(text string) string {
	return strings.Map(func(c rune) rune {
		switch {
		case c == '\n' || c == '\t':
			return c
		case c < ' ':
			return '␀' + c
		case unicode.IsControl(c), c >= '\u202a' && c <= '\u202e', c >= '\u2066' && c <= '\u2069':
			return unicode.ReplacementChar
		}
		return c
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}
