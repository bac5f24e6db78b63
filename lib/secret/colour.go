package secret

import (
	"sort"
	"strings"
)

// uncoloured is text as a terminal shows it. A highlighter's codes can fall anywhere inside a secret.
type uncoloured struct {
	text string
	gaps []gap
}

// gap says that from this place in the text on, so many bytes of the source have been passed over.
type gap struct{ at, skipped int }

func withoutColour(source string) uncoloured {
	if !strings.Contains(source, "\x1b[") {
		return uncoloured{text: source}
	}
	var text strings.Builder
	var gaps []gap
	for rest := source; ; {
		before, code, found := strings.Cut(rest, "\x1b[")
		if text.WriteString(before); !found {
			return uncoloured{text.String(), gaps}
		}
		code = strings.TrimLeft(code, "0123456789:;<=>?")
		rest = code[min(1, len(code)):]
		gaps = append(gaps, gap{text.Len(), len(source) - len(rest) - text.Len()})
	}
}

// source returns where a byte of the text is in the source.
func (u uncoloured) source(at int) int {
	if passed := sort.Search(len(u.gaps), func(i int) bool { return u.gaps[i].at > at }); passed > 0 {
		return at + u.gaps[passed-1].skipped
	}
	return at
}
