package browser

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"regexp"
	"sort"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"agentd/lib/event"
)

// worldName names the world in which the driver's script runs, apart from the page's.
const worldName = "agentd"

//go:embed script/*.js
var scripts embed.FS

func script(name string) string {
	data, _ := scripts.ReadFile("script/" + name + ".js") // embedded
	return string(data)
}

var library = sync.OnceValue(func() string {
	source := `globalThis.agentd ??= (() => {"use strict";`
	for _, name := range []string{"nodes", "names", "privacy", "outline", "act", "fields", "api"} {
		source += script(name)
	}
	return source + "return api})(); 0"
})

var errLeft = errors.New("the page has been left or replaced; take a new snapshot")

// document is the driver's world in one frame, for as long as that frame shows the same document.
type document struct {
	session
	tab   *tab
	frame string
	world int
	// present ends when the document is left.
	present context.Context
	leave   context.CancelFunc

	// The rest belong to the call in progress.
	parent *document
	// owner is the ref, in parent, of the element that shows this document.
	owner int
	// handle is the object id of the document node, and adopted the listening nodes that the script has been given.
	handle    string
	adopted   map[int]bool
	listAgain time.Time
	// scripted says that the model has run a script here, which may still be listening.
	scripted bool
}

func newDocument(t *tab, s session, frame string, world int) *document {
	d := &document{session: s, tab: t, frame: frame, world: world, adopted: map[int]bool{}}
	d.present, d.leave = context.WithCancel(context.Background())
	return d
}

// documentIn returns a frame's document. A blank frame has no world until one is asked for.
func (b *browser) documentIn(ctx context.Context, t *tab, s session, frame string) (*document, error) {
	var d *document
	found := func() bool { d = t.documents[frame]; return d != nil }
	if get(b, found) {
		return d, nil
	}
	var made struct{ ExecutionContextID int }
	if s.call(ctx, "Page.createIsolatedWorld", params{"frameId": frame, "worldName": worldName}, &made) == nil {
		s.post("Runtime.evaluate", params{"expression": library(), "contextId": made.ExecutionContextID})
	}
	if !b.await(ctx, 200*time.Millisecond, found) {
		return nil, cmp.Or(context.Cause(ctx), errLeft)
	}
	return d, nil
}

func (b *browser) top(ctx context.Context, t *tab) (*document, error) {
	return b.documentIn(ctx, t, t.session, t.target)
}

func (b *browser) pageWorld(d *document) int {
	return get(b, func() int { return d.tab.pageWorlds[d.frame] })
}

type remoteObject struct {
	Type, ObjectID, Description string
	Value                       jsontext.Value
	Preview                     struct {
		Properties []struct{ Name, Value string }
	}
}

func (o remoteObject) String() string {
	var text string
	if o.Value.Kind() == '"' && decode(o.Value, &text) == nil {
		return text
	}
	if len(o.Preview.Properties) > 0 && !strings.Contains(o.Description, "\n") {
		var fields []string
		for _, property := range o.Preview.Properties {
			fields = append(fields, property.Name+": "+property.Value)
		}
		return "{" + strings.Join(fields, ", ") + "}"
	}
	return cmp.Or(string(o.Value), o.Description, o.Type)
}

type exception struct {
	Text      string
	Exception remoteObject
}

func (e *exception) Error() string { return cmp.Or(e.Exception.String(), e.Text) }

// evaluation is the reply to a command that runs script.
type evaluation struct {
	Result           remoteObject
	ExceptionDetails *exception
}

func (d *document) evaluate(ctx context.Context, method string, args params) (remoteObject, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(d.present, func() { cancel(errLeft) })()
	if d.present.Err() != nil { // another process may have a world with the same number
		return remoteObject{}, errLeft
	}
	var reply evaluation
	args["awaitPromise"] = true
	if err := d.call(ctx, method, args, &reply); isProtocolError(err) && goneWords.MatchString(err.Error()) {
		return remoteObject{}, errLeft
	} else if err != nil {
		return remoteObject{}, err
	} else if reply.ExceptionDetails != nil {
		return remoteObject{}, reply.ExceptionDetails
	}
	return reply.Result, nil
}

var goneWords = regexp.MustCompile(`(?i)context|navigated or closed|session|not attached`)

func (d *document) invoke(ctx context.Context, byValue bool, function string, args []any) (remoteObject, error) {
	expression := fmt.Sprintf("agentd.%s(...%s)", function, event.JSON(args))
	return d.evaluate(ctx, "Runtime.evaluate", params{"expression": expression, "contextId": d.world, "returnByValue": byValue})
}

// run calls a function of script/api.js, and decodes what it returns into result unless that is nil.
func (d *document) run(ctx context.Context, result any, function string, args ...any) error {
	object, err := d.invoke(ctx, true, function, args)
	if err != nil || result == nil {
		return err
	}
	return decode(object.Value, result)
}

// node is what the browser knows of an element, beyond what a script can see.
type node struct {
	BackendNodeID int
	FrameID       string
	ShadowRoots   []struct {
		BackendNodeID  int
		ShadowRootType string
	}
}

// inspect describes the element that a function of script/api.js returns. For null it gives the zero node.
func (d *document) inspect(ctx context.Context, function string, args ...any) (node, error) {
	var reply struct{ Node node }
	object, err := d.invoke(ctx, false, function, args)
	if err == nil && object.ObjectID != "" {
		err = d.call(ctx, "DOM.describeNode", params{"objectId": object.ObjectID, "depth": 0}, &reply)
		d.post("Runtime.releaseObject", params{"objectId": object.ObjectID})
	}
	return reply.Node, err
}

// refs knows which document each ref was given out in. No number is ever given twice.
type refs struct {
	next, reserved int
	spans          []span
}

type span struct {
	first    int
	document *document
}

func (r *refs) claim(d *document, next int) {
	if next > r.next && (len(r.spans) == 0 || r.spans[len(r.spans)-1].document != d) {
		r.spans = append(r.spans, span{r.next, d})
	}
	r.next = max(r.next, next)
}

// element is what a ref names.
type element struct {
	*document
	ref int
}

var refPattern = regexp.MustCompile(`^\[?(?:ref=|@)?e(\d{1,12})\]?$`)

func (b *browser) find(a *action, ref string) (element, error) {
	match := refPattern.FindStringSubmatch(strings.TrimSpace(ref))
	if match == nil {
		return element{}, fmt.Errorf("%q is not a ref; give one from a snapshot, such as e12", ref)
	}
	number, _ := strconv.Atoi(match[1])
	i := sort.Search(len(b.refs.spans), func(i int) bool { return b.refs.spans[i].first > number }) - 1
	if i < 0 || number >= b.refs.next || b.refs.spans[i].document.present.Err() != nil {
		return element{}, fmt.Errorf("e%d is gone from the page; take a new snapshot", number)
	}
	d := b.refs.spans[i].document
	if d.tab != a.tab {
		return element{}, fmt.Errorf("e%d is in tab %d; switch to that with browser_tabs", number, d.tab.number)
	}
	return element{d, number}, nil
}
