package page

import (
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
)

// ParseMarkdown reads a reply as its card does, so that a tag is only text. It returns nil for one too long to parse.
func ParseMarkdown(source []byte) ast.Node {
	if len(source) > maxMarkdown {
		return nil
	}
	return markdownConverter.Parser().Parse(text.NewReader(source))
}
