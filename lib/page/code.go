package page

import (
	"html"
	"html/template"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/alecthomas/chroma/v2"
	"github.com/alecthomas/chroma/v2/lexers"
)

// maxHighlight is the most code that is coloured, at about a millisecond a kilobyte.
const maxHighlight = 32 << 10

// knownLexers saves a search through every language's file patterns, which takes milliseconds.
var (
	knownLexers sync.Map
	lookups     atomic.Int64
)

const maxKnown = 1000

// languageOf returns a name by which a file's language can be looked up.
func languageOf(path string) string {
	if extension := filepath.Ext(path); extension != "" {
		return "file" + extension
	}
	return filepath.Base(path)
}

func lexerFor(language string) chroma.Lexer {
	if language == "" || len(language) > 32 {
		return nil
	}
	known, ok := knownLexers.Load(language)
	if !ok {
		if known = lexers.Get(language); lookups.Add(1) <= maxKnown {
			knownLexers.Store(language, known)
		}
	}
	lexer, _ := known.(chroma.Lexer)
	return lexer
}

// highlight returns code as HTML in which no element crosses a line's end, so it can be split there.
func highlight(language, code string) template.HTML {
	lexer := lexerFor(language)
	if lexer == nil || len(code) > maxHighlight {
		return template.HTML(html.EscapeString(code))
	}
	tokens, err := lexer.Tokenise(&chroma.TokeniseOptions{State: "root"}, code)
	if err != nil {
		return template.HTML(html.EscapeString(code))
	}
	var out, seen strings.Builder
	for token := range tokens.Stdlib() {
		seen.WriteString(token.Value)
		text := html.EscapeString(token.Value)
		if class := classOf(token.Type); class != "" {
			open := `<span class="t-` + class + `">`
			text = open + strings.ReplaceAll(text, "\n", "</span>\n"+open) + "</span>"
		}
		out.WriteString(text)
	}
	if !strings.HasPrefix(seen.String(), code) { // colour is never worth a changed character
		return template.HTML(html.EscapeString(code))
	}
	return template.HTML(out.String())
}

func classOf(kind chroma.TokenType) string {
	switch {
	case kind.InCategory(chroma.Comment):
		return "comment"
	case kind.InCategory(chroma.Keyword), kind == chroma.NameTag:
		return "keyword"
	case kind.InSubCategory(chroma.LiteralString), kind == chroma.GenericInserted:
		return "string"
	case kind.InSubCategory(chroma.LiteralNumber), kind == chroma.GenericDeleted:
		return "number"
	case kind == chroma.NameFunction, kind == chroma.NameClass, kind == chroma.NameBuiltin, kind == chroma.NameAttribute:
		return "name"
	}
	return ""
}
