package secret_test

import (
	"regexp"
	"strings"
	"testing"

	"agentd/lib/event"
	"agentd/lib/secret"
	"agentd/lib/testkit"
)

const (
	long  = "sk-test-4f9a1c77e2b04d6f8a3c5e19"
	short = `pa"ss\wörd`
)

var redactor = secret.NewRedactor(map[string]string{long: "LONG", short: "SHORT"})

func TestRedact(t *testing.T) {
	for text, want := range map[string]string{
		"a " + long + " b" + short:     "a [redacted:LONG] b[redacted:SHORT]",
		long + long:                    "[redacted:LONG][redacted:LONG]",
		long[:17] + "\n" + long[17:20]: "[redacted:LONG]\n" + long[17:20],
		"\x1b[1m" + long[3:]:           "\x1b[1m[redacted:LONG]",
		"sk-test-other":                "sk-test-other",
	} {
		if got := redactor.Redact(text); got != want {
			t.Errorf("Redact(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestAStreamCutAnywhereLeaksAtMostThreeBytesAndLosesNothing(t *testing.T) {
	for seed, random := range testkit.Seeded(3000) {
		text := testkit.Mix(random, 12, long, short, "s", "sk-", "sk-test", "pa", " ", "\n", "word", "19")
		var stream secret.Stream
		got := ""
		for _, piece := range testkit.Chop(random, text, 1+seed%40) {
			got += stream.Write(redactor, piece)
		}
		got += stream.Flush(redactor)
		// What went out before a secret could be recognised is the one difference allowed.
		tidy := strings.NewReplacer("sk-[redacted:L", "[redacted:L", "sk[redacted:L", "[redacted:L", "s[redacted:L", "[redacted:L",
			`pa"[redacted:S`, "[redacted:S", "pa[redacted:S", "[redacted:S", "p[redacted:S", "[redacted:S")
		settle := func(text string) string {
			for tidy.Replace(text) != text {
				text = tidy.Replace(text)
			}
			return text
		}
		if want := redactor.Redact(text); settle(got) != settle(want) {
			t.Fatalf("case %d: %q became %q, want %q", seed, text, got, want)
		}
	}
}

func TestColourCodesDoNotHideASecret(t *testing.T) {
	coloured := regexp.MustCompile(`[0-9]`).ReplaceAllString(long, "\x1b[01;31m\x1b[K$0\x1b[m\x1b[K")
	for cut := range strings.Count(coloured, "\x1b") {
		at := len(strings.Join(strings.Split(coloured, "\x1b")[:cut+1], "\x1b"))
		var stream secret.Stream
		got := stream.Write(redactor, "KEY="+coloured[:at]) + stream.Write(redactor, coloured[at:]+"\n") + stream.Flush(redactor)
		if got != "KEY=[redacted:LONG]\x1b[m\x1b[K\n" {
			t.Fatalf("cut at %d: %q", at, got)
		}
	}
}

func TestWordsOfAPasswordAreNotSecret(t *testing.T) {
	words := secret.NewRedactor(map[string]string{"inventory-service-dev": "DB_PASSWORD"})
	if got := words.Redact("inventory-service inventory-service-dev"); got != "inventory-service [redacted:DB_PASSWORD]" {
		t.Errorf("got %q", got)
	}
}

func TestEveryStringOfALineIsRedacted(t *testing.T) {
	line, changed := redactor.RedactJSON(event.JSON(map[string]any{"a": []any{1.5, map[string]string{long: "\n" + short}}}))
	if want := `{"a":[1.5,{"[redacted:LONG]":"\n[redacted:SHORT]"}]}` + "\n"; !changed || string(line) != want {
		t.Errorf("got %s, want %s", line, want)
	}
}

func TestSealedInputOpensOnlyForItsRunner(t *testing.T) {
	first, _ := secret.NewOpener()
	second, _ := secret.NewOpener()
	sealed, err := secret.Seal(first.PublicKey(), "hunter2")
	testkit.Must(t, err)
	if text, _ := first.Open(sealed); text != "hunter2" {
		t.Errorf("opened %q", text)
	}
	if _, err := second.Open(sealed); err == nil {
		t.Error("another runner opened it")
	}
}
