package browser

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// usualBudget is how many items an outline holds, unless it is searched or paged.
	usualBudget = 700
	wholeBudget = 500_000
	maxFrames   = 8
	// maxAdoptions bounds the listening elements that one look asks the browser about.
	maxAdoptions = 400
)

// outline is a page as the model reads it.
type outline struct {
	document *document
	lines    []string
	// cut says that the page goes on, and beyond holds what has just changed there.
	cut    bool
	beyond []string
}

// look is the argument of outline in script/outline.js.
type look struct {
	First    int  `json:"first"`
	Budget   int  `json:"budget"`
	Scope    int  `json:"scope"`
	Detailed bool `json:"detailed"`
	Changes  bool `json:"changes"`
}

type walked struct {
	Lines          string
	Beyond         []string
	Frames         []struct{ Line, Ref int }
	Next, Suspects int
	Cut            bool
}

func (b *browser) outlinePage(ctx context.Context, t *tab, how look) (*outline, error) {
	for tries := 0; ; tries++ {
		var o *outline
		d, err := b.top(ctx, t)
		if err == nil {
			o, err = b.outlineOf(ctx, d, how, 0)
		}
		if !errors.Is(err, errLeft) || tries == 3 {
			return o, err
		}
		b.awaitDocument(ctx, t)
	}
}

func (b *browser) outlineOf(ctx context.Context, d *document, how look, depth int) (*outline, error) {
	if err := b.findListeners(ctx, d); err != nil && !isProtocolError(err) {
		return nil, err
	}
	var w walked
	for again := 4; again > 0; again-- {
		how.First = b.refs.next
		if err := d.run(ctx, &w, "outline", how); err != nil {
			b.refs.claim(d, b.refs.next+2*how.Budget) // the script may yet give some out
			return nil, err
		}
		if b.refs.claim(d, w.Next); !d.findClosedRoots(ctx, w.Suspects) {
			break
		}
	}
	o := &outline{document: d, cut: w.Cut, beyond: w.Beyond}
	if w.Lines != "" {
		o.lines = strings.Split(w.Lines, "\n")
	}
	how.Scope = 0
	added := 0
	for _, frame := range w.Frames {
		inner := b.outlineFrame(ctx, element{d, frame.Ref}, how, depth+1)
		at := frame.Line + added
		indent := strings.Repeat(" ", indentOf(o.lines[at])+2)
		for i := range inner.lines {
			inner.lines[i] = indent + inner.lines[i]
		}
		o.lines, o.beyond, added = slices.Insert(o.lines, at+1, inner.lines...), append(o.beyond, inner.beyond...), added+len(inner.lines)
	}
	return o, context.Cause(ctx)
}

func (b *browser) outlineFrame(ctx context.Context, frame element, how look, depth int) *outline {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second) // one stuck advertisement must not hide the page
	defer cancel()
	if d, err := b.inside(ctx, frame); err == nil && depth <= maxFrames {
		if o, err := b.outlineOf(ctx, d, how, depth); err == nil {
			if o.cut {
				o.lines = append(o.lines, "- (this frame goes on; find searches all of it)")
			}
			return o
		}
	}
	return &outline{lines: []string{"- (this frame cannot be read now)"}}
}

// inside returns the document that a frame element shows.
func (b *browser) inside(ctx context.Context, frame element) (*document, error) {
	n, err := frame.inspect(ctx, "elementFor", frame.ref)
	if err != nil {
		return nil, err
	}
	d, err := b.documentIn(ctx, frame.tab, frame.session, n.FrameID)
	if err == nil {
		d.parent, d.owner = frame.document, frame.ref
	}
	return d, err
}

var clickEvents = []string{"click", "dblclick", "mousedown", "mouseup", "pointerdown", "pointerup"}

// findListeners tells the script which elements the page has made clickable.
func (b *browser) findListeners(ctx context.Context, d *document) error {
	// Where there are thousands, listing them takes no more than a tenth of the time.
	began := time.Now()
	if began.Before(d.listAgain) {
		return nil
	}
	if d.handle == "" {
		// From the page's own world: asked from another, Chromium crashes soon after on some pages.
		object, err := d.evaluate(ctx, "Runtime.evaluate", params{"expression": "document", "contextId": b.pageWorld(d)})
		if err != nil {
			return err
		}
		d.handle = object.ObjectID
	}
	var reply struct {
		Listeners []struct {
			Type          string
			BackendNodeID int
		}
	}
	if err := d.call(ctx, "DOMDebugger.getEventListeners", params{"objectId": d.handle, "depth": -1, "pierce": true}, &reply); err != nil {
		return err
	}
	var fresh []int
	for _, listener := range reply.Listeners {
		if id := listener.BackendNodeID; id != 0 && !d.adopted[id] && len(fresh) < maxAdoptions && slices.Contains(clickEvents, listener.Type) {
			d.adopted[id], fresh = true, append(fresh, id)
		}
	}
	if d.adopt(ctx, fresh); len(reply.Listeners) > 2000 {
		d.listAgain = time.Now().Add(10 * time.Since(began))
	}
	return nil
}

func (d *document) findClosedRoots(ctx context.Context, suspects int) bool {
	roots := gather(suspects, func(i int) (int, bool) {
		n, _ := d.inspect(ctx, "suspect", i) // one that has gone has no root
		if len(n.ShadowRoots) == 0 || n.ShadowRoots[0].ShadowRootType != "closed" {
			return 0, false
		}
		return n.ShadowRoots[0].BackendNodeID, true
	})
	d.adopt(ctx, roots)
	return len(roots) > 0
}

// adopt hands nodes to the script. Those that have gone meanwhile do not matter.
func (d *document) adopt(ctx context.Context, nodes []int) {
	if len(nodes) == 0 {
		return
	}
	objects := gather(len(nodes), func(i int) (params, bool) {
		var reply struct{ Object remoteObject }
		err := d.call(ctx, "DOM.resolveNode", params{"backendNodeId": nodes[i], "executionContextId": d.world, "objectGroup": "adopted"}, &reply)
		return params{"objectId": reply.Object.ObjectID}, err == nil && reply.Object.ObjectID != ""
	})
	d.post("Runtime.callFunctionOn", params{"functionDeclaration": "(...nodes) => agentd.adopt(...nodes)", "executionContextId": d.world, "arguments": objects})
	d.post("Runtime.releaseObjectGroup", params{"objectGroup": "adopted"})
}

// gather asks many questions without waiting for each answer in turn.
func gather[T any](count int, ask func(int) (T, bool)) []T {
	var answers []T
	var mu sync.Mutex
	var group sync.WaitGroup
	const lanes = 32
	for lane := range min(lanes, count) {
		group.Go(func() {
			for i := lane; i < count; i += lanes {
				if answer, ok := ask(i); ok {
					mu.Lock()
					answers = append(answers, answer)
					mu.Unlock()
				}
			}
		})
	}
	group.Wait()
	return answers
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }
