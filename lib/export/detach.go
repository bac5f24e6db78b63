package export

import (
	"encoding/base64"
	"io"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"agentd/lib/page"
	"agentd/lib/store"
	"agentd/lib/thread"
)

// detacher cuts the viewer's own cards loose from the server: pictures go inside, and controls go away.
type detacher struct {
	session store.Session
	// inlined holds the blobs that the file has already. export.js copies them to wherever they recur.
	inlined map[string]bool
}

func (d detacher) write(out io.Writer, card *thread.Card) error {
	nodes, err := nodesOf(card)
	if err != nil { // Markdown can nest deeper than the parser of HTML will go
		flat := *card
		flat.Text, flat.Subject = fence("text", card.Text), fence("text", card.Subject)
		nodes, err = nodesOf(&flat)
	}
	for _, node := range nodes {
		d.detachChildren(node, card)
		if err := html.Render(out, node); err != nil {
			return err
		}
	}
	return err
}

func nodesOf(card *thread.Card) ([]*html.Node, error) {
	drawn, err := page.Card(card, "")
	if err != nil {
		return nil, err
	}
	return html.ParseFragment(strings.NewReader(string(drawn)), &html.Node{Type: html.ElementNode, Data: "div", DataAtom: atom.Div})
}

func (d detacher) detachChildren(parent *html.Node, card *thread.Card) {
	for _, node := range slices.Collect(parent.ChildNodes()) {
		if node.Type != html.ElementNode {
			continue
		}
		action := attribute(node, "data-action")
		isControl := node.DataAtom == atom.Form || node.DataAtom == atom.Textarea || hasClass(node, "choices") || (action != "" && action != "frame")
		toServer := node.DataAtom == atom.A && strings.HasPrefix(attribute(node, "href"), "/")
		switch {
		case toServer && hasClass(parent, "gap"):
			if before := node.PrevSibling; before != nil {
				before.Data = strings.TrimSuffix(before.Data, " · ")
			}
			parent.RemoveChild(node)
		case strings.HasPrefix(attribute(node, "href"), "#"): // a card's own link needs no script
		case toServer:
			makeSpan(node, attribute(node, "class"))
		case isControl:
			parent.RemoveChild(node)
			continue
		case node.DataAtom == atom.Img && card.Older && hasClass(parent, "stage"): // unseen until a frame is picked
			parent.RemoveChild(node)
		case node.DataAtom == atom.Img:
			d.inline(node)
		}
		d.detachChildren(node, card)
	}
}

func (d detacher) inline(image *html.Node) {
	name := strings.TrimPrefix(attribute(image, "src"), "/blobs/")
	image.Attr = slices.DeleteFunc(image.Attr, func(a html.Attribute) bool { return a.Key == "src" })
	if d.inlined[name] {
		image.Attr = append(image.Attr, html.Attribute{Key: "data-copy", Val: name})
		return
	}
	data, err := d.session.Blob(name)
	kind := http.DetectContentType(data)
	if err != nil || !strings.HasPrefix(kind, "image/") {
		makeSpan(image, "lost")
		image.AppendChild(&html.Node{Type: html.TextNode, Data: "This picture is no longer kept."})
		return
	}
	d.inlined[name] = true
	image.Attr = append(image.Attr, html.Attribute{Key: "data-blob", Val: name},
		html.Attribute{Key: "src", Val: "data:" + kind + ";base64," + base64.StdEncoding.EncodeToString(data)})
}

func makeSpan(node *html.Node, class string) {
	node.Data, node.DataAtom, node.Attr = "span", atom.Span, []html.Attribute{{Key: "class", Val: class}}
}

func attribute(node *html.Node, key string) string {
	if i := slices.IndexFunc(node.Attr, func(a html.Attribute) bool { return a.Key == key }); i >= 0 {
		return node.Attr[i].Val
	}
	return ""
}

func hasClass(node *html.Node, class string) bool {
	return slices.Contains(strings.Fields(attribute(node, "class")), class)
}
