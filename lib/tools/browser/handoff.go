package browser

import (
	"cmp"
	"context"
	"fmt"
	"image"
	"strings"
	"sync"
	"time"

	"agentd/lib/store"
	"agentd/lib/tool"
)

// absentAfter is how long the model's request for a person waits for one.
const absentAfter = 10 * time.Minute

// gesture is one thing that a person did, in the units of the frame.
type gesture struct {
	Kind, Button, Key, Text string
	X, Y, DX, DY            float64
	Clicks                  int
	Modifiers               []string
}

// desk holds a person's input until the handoff takes it, which may be before that call has begun.
type desk struct {
	mu       sync.Mutex
	gestures map[string][]gesture
	released map[string]bool
	rung     chan struct{}
}

func newDesk() *desk {
	return &desk{gestures: map[string][]gesture{}, released: map[string]bool{}, rung: make(chan struct{}, 1)}
}

func (d *desk) receive(request tool.Request) {
	d.mu.Lock()
	defer d.mu.Unlock()
	var gestures []gesture
	if request.Type == tool.Release {
		d.released[request.Call] = true
	} else if request.Type == tool.Input && decode([]byte(request.Text), &gestures) == nil {
		queue := d.gestures[request.Call]
		for _, g := range gestures {
			if last := len(queue) - 1; g.Kind == "move" && last >= 0 && queue[last].Kind == "move" {
				queue[last] = g
			} else if len(queue) < 10_000 {
				queue = append(queue, g)
			}
		}
		d.gestures[request.Call] = queue
	}
	store.Signal(d.rung)
}

// take also gives a call the lines that name none.
func (d *desk) take(call string) (gestures []gesture, released bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, name := range []string{call, ""} {
		gestures, released = append(gestures, d.gestures[name]...), released || d.released[name]
		delete(d.gestures, name)
		delete(d.released, name)
	}
	return gestures, released
}

type handoffArgs struct {
	Reason string `json:"reason,omitzero" jsonschema:"what the user should do"`
}

// guest is a person at the browser.
type guest struct {
	hand
	// shown is the dialog that they see, and answer what they have typed into it.
	shown  *dialog
	answer string
}

func (b *browser) handoff(ctx context.Context, a *action, desk *desk, args handoffArgs) (tool.Result, error) {
	a.watchdog.Stop()
	// A dialog ends the gesture in progress, and not the call.
	interruptCall := a.interrupt
	b.update(func() { a.interrupt = func(error) {} })
	defer b.update(func() { a.interrupt, a.began = interruptCall, time.Now() })
	defer a.watchdog.Reset(callPatience)
	a.showAll = true
	b.camera.shoot(ctx, nil)
	g := &guest{hand: hand{b: b, a: a}, shown: b.openDialog()}
	for came, began := false, time.Now(); ; {
		gestures, released := desk.take(a.Call.Call)
		for _, next := range gestures {
			came = true
			g.carryOut(ctx, next)
		}
		if released {
			return tool.Result{Text: "The user has handed the browser back."}, nil
		} else if !came && args.Reason != "" && time.Since(began) > absentAfter {
			return tool.Result{Failed: true, Text: fmt.Sprintf("Nobody took the browser in %v.", absentAfter)}, nil
		}
		if open := b.openDialog(); open != g.shown {
			g.shown, g.answer = open, ""
			b.camera.shoot(ctx, nil)
		}
		select {
		case <-ctx.Done():
			return tool.Result{}, context.Cause(ctx)
		case <-desk.rung:
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// carryOut ignores a gesture that fails: the person sees that, and tries again.
func (g *guest) carryOut(outer context.Context, next gesture) {
	ctx, cancel := context.WithCancelCause(outer)
	defer cancel(nil)
	defer time.AfterFunc(2*time.Second, func() { cancel(nil) }).Stop()
	b := g.b
	b.update(func() { g.a.interrupt = cancel })
	t, at := b.front(), point{next.X, next.Y}
	if open := b.openDialog(); open != nil {
		g.inDialog(ctx, t, open, next)
		return
	} else if t == nil {
		if t, _ = b.openTab(ctx); t == nil {
			return
		}
	}
	switch held, _ := modifierBits(next.Modifiers); next.Kind {
	case "down":
		b.camera.mark(ctx, t, at, false)
		t.post("Input.dispatchMouseEvent", mouse("mouseMoved", at, "", 0))
		_ = g.down(ctx, t, at, cmp.Or(next.Button, "left"), max(next.Clicks, 1))
	case "up":
		_ = g.up(ctx, t, at, max(next.Clicks, 1))
	case "move":
		_ = g.move(ctx, t, at)
	case "wheel":
		t.post("Input.dispatchMouseEvent", params{"type": "mouseWheel", "x": at.X, "y": at.Y, "deltaX": next.DX, "deltaY": next.DY})
	case "key":
		_ = t.pressKey(ctx, next.Key, held)
	case "text":
		if next.Text != "" {
			_ = t.typeText(ctx, next.Text)
		}
	case "navigate":
		if address, err := b.address(ctx, g.a.Cwd, strings.TrimSpace(next.Text)); err == nil {
			_ = t.call(ctx, "Page.navigate", params{"url": address}, nil)
			_ = b.await(ctx, loadPatience, func() bool { return !t.arriving() })
			if top, err := b.top(ctx, t); err == nil {
				_ = top.run(ctx, nil, "painted")
			}
		}
	case "back":
		_ = b.travel(ctx, t, -1)
	}
}

func (g *guest) inDialog(ctx context.Context, t *tab, open *dialog, next gesture) {
	if open != g.shown {
		g.shown, g.answer = open, ""
		g.b.camera.showDialog(t, open, "")
	}
	clicked := func(button image.Rectangle) bool {
		return next.Kind == "down" && image.Pt(int(next.X), int(next.Y)).In(button)
	}
	typed := []rune(g.answer)
	switch {
	case next.Key == "Enter", clicked(acceptButton):
		g.b.vault.learn("prompt", g.answer)
		_ = g.b.answer(ctx, open, true, g.answer)
	case next.Key == "Escape", clicked(cancelButton), next.Kind == "navigate", next.Kind == "back":
		_ = g.b.answer(ctx, open, false, "")
	case next.Key == "Backspace":
		g.answer = string(typed[:max(0, len(typed)-1)])
	case next.Kind == "text", len([]rune(next.Key)) == 1:
		g.answer += next.Text + next.Key
	}
	if g.answer != string(typed) {
		g.b.camera.showDialog(t, open, g.answer)
	}
}
