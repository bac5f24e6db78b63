package fs

import (
	"strings"
	"testing"

	"agentd/lib/testkit"
)

func TestSpliceLeavesAllOtherBytes(t *testing.T) {
	for seed, random := range testkit.Seeded(3000) {
		mix := func(pieces ...string) string {
			return testkit.Mix(random, 8, append(pieces, "a", "b", "\n", "\r\n")...)
		}
		before, old, after := mix("\ufeff", "\xe9"), "<"+mix()+">", mix("\xe9", "\r")
		replacement := "[" + mix() + "]"
		got, err := splice(before+old+after, withoutCR(old), replacement, false)
		middle, kept := strings.CutPrefix(got, before)
		middle, keptToo := strings.CutSuffix(middle, after)
		if err != nil || !kept || !keptToo || withoutCR(middle) != withoutCR(replacement) {
			t.Fatalf("case %d: %q with %q for %q gave %q, %v", seed, before+old+after, replacement, old, got, err)
		}
	}
}

func TestSplice(t *testing.T) {
	for _, test := range []struct{ content, old, replacement, want string }{
		{"a\r\nb\r\n", "a\n", "a\nx\n", "a\r\nx\r\nb\r\n"},
		{"a\r\nb", "b", "b\nc", "a\r\nb\r\nc"},
		{"a\nb\r\nc\n", "a\r\nb\r\nc", "a\nB\nc", "a\nB\r\nc\n"},
		{"a\r\nb\r\n", "a\n", "", "b\r\n"},
		{"aaa", "aa", "b", ""},
	} {
		if got, _ := splice(test.content, test.old, test.replacement, false); got != test.want {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}
