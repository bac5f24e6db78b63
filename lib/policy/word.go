package policy

import (
	"os"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"agentd/lib/store"
	"agentd/lib/tool"
)

// unknown stands in a word for whatever only running the command would reveal.
const unknown = "\x00"

// word is a shell word with its quoting removed.
type word struct {
	text string
	// glob says that it holds an unquoted pattern, and splits that it holds an unquoted expansion.
	glob, splits bool
}

func (w word) known() bool { return !strings.Contains(w.text, unknown) }

// commandName returns the program that w names, or "" if that cannot be told.
func (w word) commandName() string {
	name := w.text[strings.LastIndexByte(w.text, '/')+1:]
	if w.splits || strings.Contains(name, unknown) || (w.glob && name != "[") {
		return ""
	}
	return name
}

func readWord(source *syntax.Word, state store.Dir) word {
	var w word
	var text strings.Builder
	var read func(parts []syntax.WordPart, quoted bool)
	read = func(parts []syntax.WordPart, quoted bool) {
		for _, part := range parts {
			switch part := part.(type) {
			case *syntax.Lit:
				w.glob = w.glob || (!quoted && strings.ContainsAny(part.Value, "*?[{") && part.Value != "{}")
				text.WriteString(unescape(part.Value, quoted))
			case *syntax.SglQuoted:
				value, _ := expand.Literal(nil, &syntax.Word{Parts: []syntax.WordPart{part}}) // quotes alone cannot fail
				text.WriteString(value)
			case *syntax.DblQuoted:
				read(part.Parts, true)
			default:
				value := placeVariable(part, state)
				w.splits = w.splits || (!quoted && value == unknown)
				text.WriteString(value)
			}
		}
	}
	read(source.Parts, false)
	w.text = text.String()
	return w
}

// readDocument returns the text of a here-document.
func readDocument(source *syntax.Word) word {
	var text strings.Builder
	for _, part := range source.Parts {
		if literal, ok := part.(*syntax.Lit); ok {
			text.WriteString(literal.Value)
		} else {
			text.WriteString(unknown)
		}
	}
	return word{text: text.String()}
}

func unescape(text string, quoted bool) string {
	var out strings.Builder
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) && (!quoted || strings.IndexByte("$`\"\\", text[i+1]) >= 0) {
			i++
		}
		out.WriteByte(text[i])
	}
	return out.String()
}

// placeVariable returns the value of the few variables that lead to the state directory.
func placeVariable(part syntax.WordPart, state store.Dir) string {
	parameter, ok := part.(*syntax.ParamExp)
	if !ok || parameter.Param == nil {
		return unknown
	}
	plain := parameter.Exp == nil && parameter.Repl == nil && parameter.Slice == nil && !parameter.Excl && !parameter.Length
	switch name := parameter.Param.Value; {
	case name == tool.StateVariable || name == "STATE_DIRECTORY":
		return string(state)
	case name == "XDG_STATE_HOME" && os.Getenv(name) == "":
		return "~/.local/state"
	case name == "XDG_STATE_HOME", name == "HOME" && plain:
		return os.Getenv(name)
	case name == "PWD" && plain:
		return "."
	}
	return unknown
}
