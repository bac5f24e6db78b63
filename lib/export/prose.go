package export

import (
	"bytes"
	"cmp"
	"fmt"
	"html"
	"regexp"
	"strings"

	"github.com/yuin/goldmark/ast"
	gfm "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/util"

	"agentd/lib/page"
	"agentd/lib/plain"
)

// maxDepth is how deeply quotes and lists may nest. Each level copies all that is inside it.
const maxDepth = 16

var (
	safeAddress  = regexp.MustCompile(`(?i)^(https?://|mailto:)`)
	safeLanguage = regexp.MustCompile(`^[\w+#.-]{1,32}$`)
	// endsOpen matches what would take in the backtick after it: another, or a bare address.
	endsOpen    = regexp.MustCompile("(?i)(`|(://|www\\.|@)\\S*)$")
	addressMark = strings.NewReplacer("(", "%28", ")", "%29", "`", "%60", `\`, "%5C", "|", "%7C", "[", "%5B", "]", "%5D")
	// drawnLanguages are those that some readers run or draw rather than show.
	drawnLanguages = regexp.MustCompile(`(?i)^(mermaid|math|geojson|topojson|stl|dataviewjs)$`)
)

// prose writes a model's Markdown anew from its parse, so that nothing is passed on that was not understood.
func prose(text string) string {
	source := []byte(plain.Inert(text))
	root := page.ParseMarkdown(source)
	if root == nil || tooDeep(root, maxDepth) {
		return fence("text", text)
	}
	return rewriter{source}.blocks(root, "\n\n")
}

func tooDeep(node ast.Node, left int) bool {
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		if left == 0 || tooDeep(child, left-1) {
			return true
		}
	}
	return false
}

type rewriter struct{ source []byte }

func (r rewriter) blocks(parent ast.Node, between string) string {
	var parts []string
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		parts = append(parts, r.block(node))
	}
	return join(between, parts...)
}

func (r rewriter) block(node ast.Node) string {
	switch node := node.(type) {
	case *ast.Heading: // below the headings of the file itself
		return strings.Repeat("#", min(node.Level+2, 6)) + " " + strings.ReplaceAll(r.inline(node), "\n", " ")
	case *ast.ThematicBreak:
		return "___"
	case *ast.FencedCodeBlock:
		language := safeLanguage.Find(node.Language(r.source))
		return fence(drawnLanguages.ReplaceAllString(string(language), "text"), string(node.Lines().Value(r.source)))
	case *ast.CodeBlock:
		return fence("", string(node.Lines().Value(r.source)))
	case *ast.Blockquote:
		return prefixed("> ", "> ", r.blocks(node, "\n\n"))
	case *ast.List:
		return r.list(node)
	case *gfm.Table:
		return r.table(node)
	}
	return unblock(r.inline(node))
}

func (r rewriter) list(list *ast.List) string {
	var items []string
	for item := list.FirstChild(); item != nil; item = item.NextSibling() {
		mark := "- "
		if list.IsOrdered() {
			mark = fmt.Sprint(min(list.Start+len(items), 1e8), ". ")
		}
		// An item is never empty, and its blocks are set apart, so that no reader can take one for more of the last.
		items = append(items, prefixed(mark, strings.Repeat(" ", len(mark)), cmp.Or(r.blocks(item, "\n\n"), "&nbsp;")))
	}
	return strings.Join(items, "\n")
}

var alignments = map[gfm.Alignment]string{gfm.AlignLeft: ":--", gfm.AlignRight: "--:", gfm.AlignCenter: ":-:", gfm.AlignNone: "---"}

func (r rewriter) table(table *gfm.Table) string {
	var out strings.Builder
	for row := table.FirstChild(); row != nil; row = row.NextSibling() {
		for cell := row.FirstChild(); cell != nil; cell = cell.NextSibling() {
			out.WriteString("| " + strings.ReplaceAll(r.inline(cell), "\n", " ") + " ")
		}
		if out.WriteString("|\n"); row == table.FirstChild() {
			for _, alignment := range table.Alignments {
				out.WriteString("| " + alignments[alignment] + " ")
			}
			out.WriteString("|\n")
		}
	}
	return strings.TrimSuffix(out.String(), "\n")
}

func (r rewriter) inline(block ast.Node) string {
	var out bytes.Buffer
	_ = ast.Walk(block, func(node ast.Node, entering bool) (ast.WalkStatus, error) { // it never fails
		switch node := node.(type) {
		case *ast.Emphasis:
			out.WriteString(strings.Repeat("*", node.Level))
		case *gfm.Strikethrough:
			out.WriteString("~~")
		case *ast.Link:
			writeLink(&out, node.Destination, "", entering)
		case *ast.Image:
			writeLink(&out, node.Destination, "Image: ", entering)
		default:
			if entering && r.writeLeaf(&out, node, block.Kind() == gfm.KindTableCell) {
				return ast.WalkSkipChildren, nil
			}
		}
		return ast.WalkContinue, nil
	})
	return out.String()
}

// writeLeaf reports whether node was one.
func (r rewriter) writeLeaf(out *bytes.Buffer, node ast.Node, inTable bool) bool {
	switch node := node.(type) {
	case *ast.Text:
		if runsOn(node) && node.NextSibling() != nil && node.NextSibling().Kind() == ast.KindText {
			break // the parser splits words, so a run is written whole at its end
		}
		text := html.UnescapeString(string(util.UnescapePunctuations(r.runEndingAt(node))))
		if out.WriteString(escape(strings.ReplaceAll(text, "\n", " "))); node.HardLineBreak() {
			out.WriteString("  \n")
		} else if node.SoftLineBreak() {
			out.WriteString("\n")
		}
	case *ast.AutoLink:
		writeLink(out, node.URL(r.source), "", true)
		out.WriteString(escape(string(node.Label(r.source))))
		writeLink(out, node.URL(r.source), "", false)
	case *gfm.TaskCheckBox:
		out.WriteString(map[bool]string{true: "[x] ", false: "[ ] "}[node.IsChecked])
	case *ast.CodeSpan:
		var code []byte
		for part := node.FirstChild(); part != nil; part = part.NextSibling() {
			if text, ok := part.(*ast.Text); ok {
				code = append(code, text.Value(r.source)...)
			}
		}
		if inTable && bytes.ContainsRune(code, '|') { // readers disagree on whether that ends the cell
			out.WriteString(line(string(code)))
			break
		}
		if word := out.Bytes()[bytes.LastIndexAny(out.Bytes(), " \n")+1:]; endsOpen.Match(word) || len(word) > 200 {
			out.WriteByte(' ')
		}
		out.WriteString(codeSpan(string(code)))
	default:
		return false
	}
	return true
}

func runsOn(node ast.Node) bool {
	text, ok := node.(*ast.Text)
	return ok && !text.SoftLineBreak() && !text.HardLineBreak()
}

func (r rewriter) runEndingAt(last *ast.Text) (run []byte) {
	var first ast.Node = last
	for runsOn(first.PreviousSibling()) {
		first = first.PreviousSibling()
	}
	for node := first; node != last.NextSibling(); node = node.NextSibling() {
		run = append(run, node.(*ast.Text).Value(r.source)...)
	}
	return run
}

// writeLink opens or closes a link. One to anywhere but the web is left as its text.
func writeLink(out *bytes.Buffer, address []byte, label string, opening bool) {
	switch {
	case !safeAddress.Match(address):
	case !opening:
		out.WriteString("](" + addressMark.Replace(string(util.URLEscape(address, true))) + ")")
	case bytes.HasSuffix(out.Bytes(), []byte("!")): // or it would be an image
		out.Truncate(out.Len() - 1)
		out.WriteString("&#33;[" + label)
	default:
		out.WriteString("[" + label)
	}
}
