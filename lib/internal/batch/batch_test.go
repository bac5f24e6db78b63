package batch

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"agentd/lib/testkit"
)

func TestPiecesEndOnlyBetweenCharactersAndSequences(t *testing.T) {
	tokens := []string{"a", "€", "😀", "\n", "\x1b[38;5;1m", "\x1b]0;é\a", "\x1b]8;;\x1b\\", "\x1b(B"}
	quoted := make([]string, len(tokens))
	for i, token := range tokens {
		quoted[i] = regexp.QuoteMeta(token)
	}
	whole := regexp.MustCompile("^(" + strings.Join(quoted, "|") + ")+$")
	for seed, random := range testkit.Seeded(1000) {
		text, got := testkit.Mix(random, 20, tokens...), ""
		w := NewWriter(time.Hour, func(piece string) {
			if got += piece; !utf8.ValidString(piece) || !whole.MatchString(piece) {
				t.Fatalf("case %d: a piece is %q", seed, piece)
			}
		})
		for _, piece := range testkit.Chop(random, text, 5) {
			fmt.Fprint(w, piece)
			w.Flush()
		}
		if w.Close(); got != text {
			t.Fatalf("case %d: %q became %q", seed, text, got)
		}
	}
}

func TestSmallWritesAreGatheredIntoLines(t *testing.T) {
	var pieces []string
	w := NewWriter(time.Hour, func(piece string) { pieces = append(pieces, piece) })
	for _, c := range "one line\nprompt? " {
		fmt.Fprint(w, string(c))
	}
	w.tick()
	w.tick()
	if got := strings.Join(pieces, "|"); got != "one line\n|prompt? " {
		t.Errorf("got %q", got)
	}
}
