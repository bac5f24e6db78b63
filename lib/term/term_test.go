package term_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode"

	"agentd/lib/internal/batch"
	"agentd/lib/term"
	"agentd/lib/testkit"
)

func TestRender(t *testing.T) {
	long := strings.Repeat("x", 3*term.Columns)
	for raw, want := range map[string]string{
		"./a\x00./b\x00":                          "./a␀./b␀",
		"a\r\n\r\n\tb\r\n":                        "a\n\n\tb",
		"\x1b[1m" + long + "\x1b[m\r\n":           long,
		"10%\r50%\r\x1b[Kdone\r\n":                "done",
		"abc\b\bX\x1b[1GZ":                        "ZXc",
		"\x1b[31me\u0301 中\x1b]0;title\a":         "e\u0301 中",
		"a: 1\r\nb: 1\r\n\x1b[2A\x1b[4G2\r\n\r\n": "a: 2\nb: 1",
		"a\r\n\x1b[?1049h\x1b[Hgone\x1b[?1049lb":  "a\nb",
		"\x1b[?1049h\x1b[2;3Hx\x1b[6n":            "\n  x",
	} {
		if got := term.Text(term.Render(raw).Lines); got != want {
			t.Errorf("%q: got %q, want %q", raw, got, want)
		}
	}
	if got, want := term.Render("\x1b[1;38;2;255;0;0ma\r\nb\x1b[mc").Lines[1].ANSI(), "\x1b[1;38;5;196mb\x1b[mc"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestNothingButTextComesOut(t *testing.T) {
	for seed, random := range testkit.Seeded(400) {
		raw := testkit.Mix(random, 60, "\x1b", "\x1b[", "\x1b]52;", "\x1bP", "\a", "\r", "\n", "\b", "\u009b", "\u202e", ";", strings.Repeat(";", 40), ":", "?",
			"1049h", "999999999", "3", "m", "H", "K", "r", "b", "@", "S", "L", "C", "é", "中", "\u0301", "\x7f", "text")
		for _, c := range term.Text(term.Render(raw).Lines) {
			if (unicode.IsControl(c) && c != '\n' && c != '\t') || c == '\u202e' {
				t.Fatalf("case %d: %q gave %q", seed, raw, c)
			}
		}
	}
}

func TestAnExcerptAccountsForEveryLineHoweverItWasWritten(t *testing.T) {
	for seed, random := range testkit.Seeded(60) {
		count := random.IntN(1 << (seed % 16))
		var raw strings.Builder
		for i := range count {
			fmt.Fprintf(&raw, "\x1b[32m%d€\x1b[m\r\n", i)
		}
		var capture term.Capture
		batcher := batch.NewWriter(testkit.Patience, capture.Write)
		for _, piece := range testkit.Chop(random, raw.String(), 1<<random.IntN(18)) {
			fmt.Fprint(batcher, piece)
			batcher.Flush()
		}
		batcher.Close()
		excerpt := capture.Excerpt(term.Limit{HeadLines: 10, Lines: 50, Bytes: 4096})
		shown := slices.Concat(excerpt.Head, excerpt.Tail)
		if len(shown) != min(count, 50) || int(excerpt.LeftOut) != count-len(shown) {
			t.Fatalf("case %d: of %d lines, %d are shown and %d left out", seed, count, len(shown), excerpt.LeftOut)
		}
		for i, line := range shown {
			if i >= len(excerpt.Head) {
				i += int(excerpt.LeftOut)
			}
			if line.Text() != fmt.Sprint(i, "€") {
				t.Fatalf("case %d: line %d is %q", seed, i, line.Text())
			}
		}
	}
}
