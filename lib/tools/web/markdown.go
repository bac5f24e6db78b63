package web

import (
	"context"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/JohannesKaufmann/dom"
	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/strikethrough"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/table"
	"golang.org/x/net/html"

	"agentd/lib/plain"
)

const (
	// sparse is the length of text below which a page with scripts probably draws itself.
	sparse    = 200
	maxIndent = 12
)

func readHTML(ctx context.Context, source string, address *url.URL, full bool) (reading, error) {
	root, err := html.Parse(strings.NewReader(source))
	if err != nil {
		return reading{}, fmt.Errorf("%w; use the browser", err)
	}
	head := readHead(root, address)
	read := reading{title: head.title}
	remove(root, isUnseen)
	if !full && dropFurniture(root) {
		read.notes = append(read.notes, "Menus and footers are left out; full keeps them.")
	}
	tidy(root, head.base)
	flatten(root, 0)
	markdown, err := converter.NewConverter(converter.WithPlugins(
		base.NewBasePlugin(), commonmark.NewCommonmarkPlugin(), strikethrough.NewStrikethroughPlugin(),
		table.NewTablePlugin(table.WithHeaderPromotion(true), table.WithNewlineBehavior(table.NewlineBehaviorPreserve),
			table.WithCellPaddingBehavior(table.CellPaddingBehaviorMinimal)),
	)).ConvertNode(root, converter.WithContext(ctx))
	read.text = string(markdown)
	if head.forward != "" {
		read.text = strings.TrimSpace("This page forwards to " + head.forward + "\n\n" + read.text)
	} else if len(read.text) < sparse && head.scripted {
		read.notes = append(read.notes, "The page has little text and may need its scripts; the browser runs them.")
	}
	return read, err
}

// pageHead is what a page says about itself.
type pageHead struct {
	title, forward string
	base           *url.URL
	scripted       bool
}

var refreshTarget = regexp.MustCompile(`(?i)url\s*=\s*['"]?([^'"]+)`)

func readHead(root *html.Node, address *url.URL) pageHead {
	public := *address
	public.User = nil
	head := pageHead{base: &public}
	for node := range root.Descendants() {
		switch name := dom.NodeName(node); {
		case name == "title" && node.Namespace == "" && head.title == "":
			head.title = plain.OneLine(dom.CollectText(node), 300)
		case name == "script":
			head.scripted = true
		case name == "base":
			if parsed, err := public.Parse(attribute(node, "href")); err == nil {
				head.base = parsed
			}
		case name == "meta" && strings.EqualFold(attribute(node, "http-equiv"), "refresh"):
			if found := refreshTarget.FindStringSubmatch(attribute(node, "content")); found != nil {
				head.forward = resolve(head.base, found[1])
			}
		}
	}
	return head
}

func attribute(node *html.Node, name string) string { return dom.GetAttributeOr(node, name, "") }

// resolve makes a link absolute. It returns "" for one that cannot be followed, or that holds a whole file.
func resolve(base *url.URL, link string) string {
	target, err := base.Parse(strings.TrimSpace(link))
	if err != nil || target.Scheme == "data" || target.Scheme == "javascript" {
		return ""
	}
	return target.String()
}

// remove takes out every element that matches, and reports whether any held text.
func remove(parent *html.Node, matches func(*html.Node) bool) (hadText bool) {
	for _, child := range slices.Collect(parent.ChildNodes()) {
		if child.Type == html.ElementNode && matches(child) {
			hadText = hadText || hasText(child)
			parent.RemoveChild(child)
		} else if remove(child, matches) {
			hadText = true
		}
	}
	return hadText
}

func hasText(parent *html.Node) bool {
	for node := range parent.Descendants() {
		if node.Type == html.TextNode && strings.TrimSpace(node.Data) != "" {
			return true
		}
	}
	return false
}

// isUnseen does not count hidden elements, since closed tabs and folds hold much of a manual.
func isUnseen(node *html.Node) bool {
	return slices.Contains([]string{"head", "script", "style", "template", "noscript", "svg"}, node.Data) ||
		node.Data == "button" && within(node, "pre")
}

// dropFurniture removes what surrounds the content, unless that is all the page has.
func dropFurniture(root *html.Node) (dropped bool) {
	is := func(node *html.Node, tag, role string) bool {
		return node.Type == html.ElementNode && (node.Data == tag || attribute(node, "role") == role)
	}
	mains := dom.FindAllNodes(root, func(node *html.Node) bool { return is(node, "main", "main") && hasText(node) })
	if len(mains) == 1 {
		mains[0].Parent.RemoveChild(mains[0])
		dropped = remove(root, func(*html.Node) bool { return true })
		root.AppendChild(mains[0])
		return dropped
	}
	isFurniture := func(node *html.Node) bool {
		return is(node, "nav", "navigation") || is(node, "footer", "contentinfo") && !within(node, "article", "section", "blockquote", "figure")
	}
	return hasTextOutside(root, isFurniture) && remove(root, isFurniture)
}

func within(node *html.Node, tags ...string) bool {
	for ancestor := range node.Ancestors() {
		if slices.Contains(tags, ancestor.Data) {
			return true
		}
	}
	return false
}

func hasTextOutside(node *html.Node, skip func(*html.Node) bool) bool {
	for child := range node.ChildNodes() {
		if !skip(child) && hasTextOutside(child, skip) {
			return true
		}
	}
	return node.Type == html.TextNode && strings.TrimSpace(node.Data) != ""
}

// tidy makes links absolute, and unlinks those that would cost words and lead nowhere new.
func tidy(root *html.Node, base *url.URL) {
	for _, node := range slices.Collect(root.Descendants()) {
		switch dom.NodeName(node) {
		case "a":
			link := attribute(node, "href")
			if target := resolve(base, link); target == "" || link == "" || link[0] == '#' {
				node.Data, node.Attr = "span", nil
			} else {
				node.Attr = []html.Attribute{{Key: "href", Val: target}}
			}
		case "img":
			alt := attribute(node, "alt")
			if target := resolve(base, attribute(node, "src")); target == "" || attribute(node, "src") == "" {
				node.Type, node.Data, node.Attr = html.TextNode, alt, nil
			} else {
				node.Attr = []html.Attribute{{Key: "src", Val: target}, {Key: "alt", Val: alt}}
			}
		case "td", "th":
			// A table that Markdown cannot hold is written as running text, where cells must stay apart.
			node.AppendChild(&html.Node{Type: html.TextNode, Data: " "})
		case "code":
			if previous := node.PrevSibling; previous != nil && dom.NodeName(previous) == "code" && node.Parent.Data == "pre" {
				previous.AppendChild(&html.Node{Type: html.TextNode, Data: "\n"})
			}
		case "sup":
			node.InsertBefore(&html.Node{Type: html.TextNode, Data: "^"}, node.FirstChild) // or 10² would read as 102
		}
	}
}

// flatten turns into plain blocks what Markdown would multiply: deep quotes and lists, and tables that are mostly gaps.
func flatten(node *html.Node, depth int) {
	switch dom.NodeName(node) {
	case "blockquote", "ul", "ol", "table":
		if depth++; depth > maxIndent || node.Data == "table" && isMostlyGaps(node) {
			node.Data = "div"
		}
	}
	for child := range node.ChildNodes() {
		flatten(child, depth)
	}
}

func isMostlyGaps(grid *html.Node) bool {
	span := func(cell *html.Node, name string) int {
		n, _ := strconv.Atoi(attribute(cell, name))
		return min(max(n, 1), 1<<16)
	}
	var rows, cells, covered, width, widest int
	for node := range grid.Descendants() {
		switch dom.NodeName(node) {
		case "tr":
			rows, width = rows+1, 0
		case "td", "th":
			cells, width = cells+1, width+span(node, "colspan")
			covered, widest = covered+span(node, "colspan")*span(node, "rowspan"), max(widest, width)
		}
	}
	return max(covered, rows*widest) > 20*cells+200
}
