package page

import (
	"bytes"
	"html"
	"html/template"
	"reflect"
	"regexp"
	"slices"

	"github.com/microcosm-cc/bluemonday"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/util"

	"agentd/lib/plain"
)

// maxMarkdown is the most text that is parsed. Anything longer is shown as it was written.
const maxMarkdown = 256 << 10

var markdownConverter = goldmark.New(
	// With no parsers for HTML, a tag is only text.
	goldmark.WithParser(parser.NewParser(
		parser.WithBlockParsers(without(parser.DefaultBlockParsers(), parser.NewHTMLBlockParser())...),
		parser.WithInlineParsers(without(parser.DefaultInlineParsers(), parser.NewRawHTMLParser())...),
		parser.WithParagraphTransformers(parser.DefaultParagraphTransformers()...),
	)),
	goldmark.WithExtensions(extension.Linkify, extension.Strikethrough, extension.TaskList,
		extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute))),
	goldmark.WithRendererOptions(renderer.WithNodeRenderers(util.Prioritized(ownNodes{}, 100))),
)

func without(parsers []util.PrioritizedValue, unwanted any) []util.PrioritizedValue {
	return slices.DeleteFunc(parsers, func(p util.PrioritizedValue) bool { return reflect.TypeOf(p.Value) == reflect.TypeOf(unwanted) })
}

// sanitizer is a second line of defence, behind the parser.
var sanitizer = func() *bluemonday.Policy {
	policy := bluemonday.NewPolicy()
	policy.AllowElements("p", "br", "hr", "h1", "h2", "h3", "h4", "h5", "h6", "blockquote", "ul", "ol", "li",
		"em", "strong", "del", "code", "pre", "table", "thead", "tbody", "tr", "th", "td")
	policy.AllowAttrs("class").Matching(regexp.MustCompile(`^t-[a-z]+$`)).OnElements("span")
	policy.AllowAttrs("align").Matching(bluemonday.CellAlign).OnElements("th", "td")
	policy.AllowAttrs("start").Matching(bluemonday.Integer).OnElements("ol")
	policy.AllowAttrs("type").Matching(regexp.MustCompile(`^checkbox$`)).OnElements("input")
	policy.AllowAttrs("checked", "disabled").OnElements("input")
	policy.AllowAttrs("href").OnElements("a")
	policy.AllowURLSchemes("http", "https", "mailto")
	policy.RequireNoReferrerOnLinks(true).AddTargetBlankToFullyQualifiedLinks(true)
	return policy
}()

func markdown(text string) template.HTML {
	var out bytes.Buffer
	if text = plain.Inert(text); len(text) > maxMarkdown || markdownConverter.Convert([]byte(text), &out) != nil {
		return template.HTML("<pre>" + html.EscapeString(text) + "</pre>")
	}
	// The only input that can get through is a task list's box, which needs a name.
	return template.HTML(bytes.ReplaceAll(sanitizer.SanitizeBytes(out.Bytes()), []byte("<input "), []byte(`<input aria-label="Done" `)))
}

// ownNodes colours code, and draws an image as a link, since loading one would tell a stranger what it was asked for.
type ownNodes struct{}

func (ownNodes) RegisterFuncs(registry renderer.NodeRendererFuncRegisterer) {
	registry.Register(ast.KindImage, func(out util.BufWriter, _ []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
		tag := "</a>"
		if entering {
			tag = `<a href="` + html.EscapeString(string(node.(*ast.Image).Destination)) + `">Image: `
		}
		_, err := out.WriteString(tag)
		return ast.WalkContinue, err
	})
	registry.Register(ast.KindFencedCodeBlock, func(out util.BufWriter, source []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		language := string(node.(*ast.FencedCodeBlock).Language(source))
		_, err := out.WriteString("<pre><code>" + string(highlight(language, string(node.Lines().Value(source)))) + "</code></pre>")
		return ast.WalkSkipChildren, err
	})
}
