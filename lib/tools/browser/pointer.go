package browser

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"agentd/lib/tool"
)

// aimPatience is how long an element gets to come out from behind something, or to be enabled.
const aimPatience = 600 * time.Millisecond

type point struct{ X, Y float64 }

// aim is what aim in script/act.js returns.
type aim struct {
	X, Y            float64
	Scrolled, Stale bool
	Problem         string
}

func (a aim) point() point { return point{a.X, a.Y} }

// aimAt finds a point of the page at which the pointer would reach an element, and scrolls if need be.
func (b *browser) aimAt(ctx context.Context, e element, toClick bool) (aim, error) {
	deadline := time.Now().Add(aimPatience)
	for tries, scrolled := 0, false; ; tries++ {
		var at aim
		if err := e.run(ctx, &at, "aim", e.ref, toClick, tries == 1 && e.parent != nil); err != nil {
			return at, err
		}
		scrolled = scrolled || at.Scrolled || tries > 0
		for d := e.document; d.parent != nil && at.Problem == ""; d = d.parent {
			if scrolled { // the browser routes input by what it last drew
				_ = d.parent.run(ctx, nil, "painted") // the next call fails too
			}
			if err := d.parent.run(ctx, &at, "throughFrame", d.owner, at.X, at.Y); err != nil {
				return at, err
			}
		}
		if at.Scrolled = scrolled; at.Problem == "" {
			return at, nil
		} else if time.Now().After(deadline) && tries > 1 {
			return at, fmt.Errorf("e%d %s, so nothing was done", e.ref, at.Problem)
		}
		sleep(ctx, 30*time.Millisecond)
	}
}

// place is an element, or a point of the screenshot.
type place struct {
	Ref string   `json:"ref,omitzero"`
	X   *float64 `json:"x,omitzero"`
	Y   *float64 `json:"y,omitzero"`
}

// locate returns where a place is, and what is there.
func (b *browser) locate(ctx context.Context, a *action, p place, toClick bool) (at aim, what string, err error) {
	if p.Ref != "" {
		e, err := b.find(a, p.Ref)
		if err == nil {
			err = e.run(ctx, &what, "describe", e.ref)
		}
		if err == nil {
			at, err = b.aimAt(ctx, e, toClick)
		}
		return at, what, err
	}
	if p.X == nil || p.Y == nil || *p.X < 0 || *p.Y < 0 || *p.X >= viewWidth || *p.Y >= viewHeight {
		return at, "", fmt.Errorf("give a ref, or x and y within %d by %d", viewWidth, viewHeight)
	}
	top, err := b.top(ctx, a.tab)
	if err == nil {
		err = top.run(ctx, &what, "describeAt", *p.X, *p.Y)
	}
	return aim{X: *p.X, Y: *p.Y, Stale: true}, what, err
}

var buttonBits = map[string]int{"left": 1, "right": 2, "middle": 4}

func mouse(kind string, at point, button string, clicks int) params {
	args := params{"type": kind, "x": at.X, "y": at.Y, "button": cmp.Or(button, "none"), "clickCount": clicks}
	if kind != "mouseReleased" && button != "" {
		args["buttons"], args["force"] = buttonBits[button], 0.5
	}
	return args
}

// input sends an event and waits until the page has handled it, or has closed because of it.
func (t *tab) input(ctx context.Context, method string, args params) error {
	if err := t.call(ctx, method, args, nil); !errors.Is(err, errLeft) && (!isProtocolError(err) || !goneWords.MatchString(err.Error())) {
		return err
	}
	return nil
}

type clickArgs struct {
	place
	Button string `json:"button,omitzero" jsonschema:"left, right or middle"`
	Double bool   `json:"double,omitzero"`
	Hold   string `json:"hold,omitzero" jsonschema:"such as Shift"`
}

func (b *browser) click(ctx context.Context, a *action, args clickArgs) (tool.Result, error) {
	args.Button = cmp.Or(args.Button, "left")
	held, err := modifierBits(splitKeys(args.Hold))
	if buttonBits[args.Button] == 0 {
		err = errors.New("button must be left, right or middle")
	}
	if err != nil {
		return tool.Result{}, err
	}
	at, what, err := b.locate(ctx, a, args.place, true)
	if err != nil {
		return tool.Result{}, err
	}
	b.camera.mark(ctx, a.tab, at.point(), at.Scrolled || at.Stale)
	b.update(func() { a.click = "" })
	// A move alone would wait for the next frame. The press that follows flushes it.
	events := []params{mouse("mouseMoved", at.point(), "", 0), mouse("mousePressed", at.point(), args.Button, 1), mouse("mouseReleased", at.point(), args.Button, 1)}
	if args.Double {
		events = append(events, mouse("mousePressed", at.point(), args.Button, 2), mouse("mouseReleased", at.point(), args.Button, 2))
	}
	for i, e := range events {
		if e["modifiers"] = held; i < len(events)-1 {
			a.tab.post("Input.dispatchMouseEvent", e)
		} else {
			err = a.tab.input(ctx, "Input.dispatchMouseEvent", e)
		}
	}
	if err == nil && args.Ref != "" {
		b.await(ctx, time.Second, func() bool { return a.click != "" || b.current != a.tab })
		if verdict := get(b, func() string { return a.click }); verdict != "landed" && (verdict != "" || b.front() == a.tab) {
			return tool.Result{}, fmt.Errorf("the click on %s %s", what, cmp.Or(verdict, "did not reach it; take a snapshot to see what it did"))
		}
	}
	if err != nil && !errors.Is(err, errDialog) {
		return tool.Result{}, err
	}
	return tool.Result{Text: "Clicked " + what + "."}, err
}

func (b *browser) hover(ctx context.Context, a *action, args place) (tool.Result, error) {
	at, what, err := b.locate(ctx, a, args, false)
	if err != nil {
		return tool.Result{}, err
	}
	return tool.Result{Text: "The pointer is on " + what + "."}, a.tab.input(ctx, "Input.dispatchMouseEvent", mouse("mouseMoved", at.point(), "", 0))
}

// hand moves the pointer with a button held. A page's own drag and drop needs events of another kind.
type hand struct {
	b      *browser
	a      *action
	button string
	// carrying says that the page has been told of a drag.
	carrying bool
}

func (h *hand) down(ctx context.Context, t *tab, at point, button string, clicks int) error {
	h.button = button
	t.post("Input.setInterceptDrags", params{"enabled": true})
	return t.input(ctx, "Input.dispatchMouseEvent", mouse("mousePressed", at, button, clicks))
}

func (h *hand) carry(ctx context.Context, t *tab, kind string, at point) (bool, error) {
	data := get(h.b, func() jsontext.Value { return h.a.dragged })
	if data == nil {
		return false, nil
	}
	if !h.carrying {
		h.carrying = true
		t.post("Input.dispatchDragEvent", params{"type": "dragEnter", "x": at.X, "y": at.Y, "data": data})
	}
	return true, t.input(ctx, "Input.dispatchDragEvent", params{"type": kind, "x": at.X, "y": at.Y, "data": data})
}

func (h *hand) move(ctx context.Context, t *tab, at point) error {
	if carried, err := h.carry(ctx, t, "dragOver", at); carried {
		return err
	}
	return t.input(ctx, "Input.dispatchMouseEvent", mouse("mouseMoved", at, h.button, 0))
}

func (h *hand) up(ctx context.Context, t *tab, at point, clicks int) error {
	carried, err := h.carry(ctx, t, "drop", at)
	if !carried {
		release := mouse("mouseReleased", at, cmp.Or(h.button, "left"), clicks)
		if ctx.Err() != nil { // a button must not stay down
			t.post("Input.dispatchMouseEvent", release)
		}
		err = t.input(ctx, "Input.dispatchMouseEvent", release)
	}
	t.post("Input.setInterceptDrags", params{"enabled": false})
	h.b.update(func() { h.a.dragged = nil })
	h.button, h.carrying = "", false
	return err
}

type dragArgs struct {
	place
	To  string   `json:"to,omitzero" jsonschema:"a ref"`
	ToX *float64 `json:"to_x,omitzero"`
	ToY *float64 `json:"to_y,omitzero"`
}

func (b *browser) drag(ctx context.Context, a *action, args dragArgs) (tool.Result, error) {
	goal := place{args.To, args.ToX, args.ToY}
	to, onto, err := b.locate(ctx, a, goal, false)
	if err != nil {
		return tool.Result{}, err
	}
	// Things shift as the pointer arrives and as the drag begins, so both ends are looked for again.
	h := &hand{b: b, a: a}
	var from aim
	var what string
	for range 2 {
		if from, what, err = b.locate(ctx, a, args.place, false); err == nil {
			err = h.move(ctx, a.tab, from.point())
		}
		if err != nil {
			return tool.Result{}, err
		}
	}
	b.camera.mark(ctx, a.tab, from.point(), true)
	at := from.point()
	err = h.down(ctx, a.tab, at, "left", 1)
	if args.To != "" && err == nil {
		if err = cmp.Or(h.move(ctx, a.tab, point{at.X + 8, at.Y}), h.move(ctx, a.tab, point{at.X + 9, at.Y})); err == nil {
			// The thing being dragged may cover it now, and then the first point stands.
			if moved, _, aimErr := b.locate(ctx, a, goal, false); aimErr == nil || from.Scrolled {
				to, err = moved, aimErr
			}
		}
	}
	const steps = 8
	for i := 1.0; i <= steps+1 && err == nil; i++ {
		share := min(i/steps, 1)
		at = point{from.X + (to.X-from.X)*share, from.Y + (to.Y-from.Y)*share}
		err = h.move(ctx, a.tab, at)
	}
	if err = cmp.Or(err, h.up(ctx, a.tab, at, 1)); err != nil {
		return tool.Result{}, err
	}
	return tool.Result{Text: fmt.Sprintf("Dragged %s to %s.", what, onto)}, nil
}

type scrollArgs struct {
	Ref   string  `json:"ref,omitzero"`
	Down  float64 `json:"down,omitzero" jsonschema:"pixels; negative is up"`
	Right float64 `json:"right,omitzero"`
}

func (b *browser) scroll(ctx context.Context, a *action, args scrollArgs) (result tool.Result, err error) {
	var e element
	if args.Ref != "" {
		e, err = b.find(a, args.Ref)
	} else if e.document, err = b.top(ctx, a.tab); args.Down == 0 && args.Right == 0 {
		args.Down = viewHeight * 0.8
	}
	if err == nil {
		err = e.run(ctx, &result.Text, "scrollAround", e.ref, args.Right, args.Down)
	}
	return result, err
}
