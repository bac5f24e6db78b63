package browser

import (
	"bytes"
	"context"
	"os"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"agentd/lib/event"
	"agentd/lib/store"
	"agentd/lib/tool"
)

const (
	jpegQuality = 70
	// frameGap leaves room, in 20 frames a second, for those of a click and of the end.
	frameGap = 56 * time.Millisecond
	// streamAfter spares a quick action the cost of a stream that would show nothing but its end.
	streamAfter = 120 * time.Millisecond
	// shotPatience is how long a call waits for its last picture.
	shotPatience = time.Second
)

// camera puts the current tab's picture in the log while a call is open.
type camera struct {
	b *browser
	// arrived says that the stream has a new frame.
	arrived chan struct{}

	mu   sync.Mutex
	call *tool.Call
	// pending is the stream's newest frame, not yet decoded.
	pending jsontext.Value
	// last is the newest picture and lastTab its tab. shown describes it, if the open call has been given it.
	last     []byte
	lastTab  *tab
	shown    *event.Screen
	trailing *trailing
	// stop ends the stream, and waits for it.
	stop func()
}

func newCamera(b *browser) *camera {
	return &camera{b: b, stop: func() {}, arrived: make(chan struct{}, 1)}
}

// roll films for a call, until cut is called.
func (c *camera) roll(ctx context.Context, call *tool.Call) (cut func()) {
	if os.Getenv(tool.BlobsVariable) == "" {
		return func() {}
	}
	c.mu.Lock()
	c.call, c.shown = call, nil
	c.mu.Unlock()
	c.startStream(ctx, streamAfter)
	return func() {
		c.stop()
		c.mu.Lock()
		defer c.mu.Unlock()
		c.call = nil
	}
}

func (c *camera) startStream(ctx context.Context, delay time.Duration) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	c.stop = func() { cancel(); <-done }
	go func() {
		defer close(done)
		if c.catchUp(ctx); sleep(ctx, delay) {
			c.catchUp(ctx)
			c.stream(ctx)
		}
	}()
}

func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// stream follows the current tab. The browser sends a frame only when it has drawn one.
func (c *camera) stream(ctx context.Context) {
	var filmed *tab
	turnTo := func(t *tab) {
		if filmed != nil {
			filmed.post("Page.stopScreencast", nil)
		}
		c.takePending()
		if filmed = t; t != nil {
			t.post("Page.startScreencast", params{"format": "jpeg", "quality": jpegQuality, "maxWidth": viewWidth, "maxHeight": viewHeight})
		}
	}
	defer turnTo(nil)
	for {
		if t := c.b.front(); t != filmed {
			turnTo(t)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(2 * frameGap):
		case <-c.arrived:
		}
		var frame struct{ Data []byte }
		if decode(c.takePending(), &frame) == nil && filmed != nil && c.b.openDialog() == nil && (c.hasShown() || c.describe(filmed).URL != "about:blank") {
			c.show(filmed, frame.Data, nil)
			sleep(ctx, frameGap)
		} else if picture := c.lastOf(filmed); picture != nil && c.hasShown() && c.b.openDialog() == nil {
			c.show(filmed, picture, nil) // its address or title may have changed
		}
	}
}

func (c *camera) takePending() (frame jsontext.Value) {
	c.mu.Lock()
	defer c.mu.Unlock()
	frame, c.pending = c.pending, nil
	return frame
}

// receive answers at once, because the browser drops frames while it waits, even the last of a movement.
func (c *camera) receive(from session, frame jsontext.Value) {
	var receipt struct{ SessionID int }
	if decode(frame, &receipt) != nil {
		return
	}
	from.post("Page.screencastFrameAck", params{"sessionId": receipt.SessionID})
	c.mu.Lock()
	c.pending = frame
	c.mu.Unlock()
	store.Signal(c.arrived)
}

func capture(ctx context.Context, t *tab) ([]byte, error) {
	var reply struct{ Data []byte }
	err := t.call(ctx, "Page.captureScreenshot", params{"format": "jpeg", "quality": jpegQuality, "optimizeForSpeed": true}, &reply)
	return reply.Data, err
}

func (c *camera) rolling() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.call != nil
}

func (c *camera) hasShown() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.shown != nil
}

// shoot shows the picture as it is now.
func (c *camera) shoot(ctx context.Context, click []int) {
	t := c.b.front()
	if t == nil || !c.rolling() {
		return
	}
	if open := c.b.openDialog(); open != nil {
		c.showDialog(t, open, "")
		return
	}
	ctx, cancel := context.WithTimeout(ctx, shotPatience)
	defer cancel()
	c.catchUp(ctx)
	if picture, err := capture(ctx, t); err == nil {
		c.takePending()
		c.show(t, picture, click)
	}
}

// mark shows where a click is about to land. Unless fresh is set, the last picture will do.
func (c *camera) mark(ctx context.Context, t *tab, at point, fresh bool) {
	click := []int{int(at.X), int(at.Y)}
	if before := c.underWay(); before != nil && before.tab == t && !fresh {
		c.trail(t, click, func() []byte { <-before.done; return before.picture })
	} else if picture := c.lastOf(t); picture != nil && !fresh {
		c.show(t, picture, click)
	} else {
		c.shoot(ctx, click)
	}
}

func (c *camera) lastOf(t *tab) []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.lastTab != t {
		return nil
	}
	return c.last
}

func (c *camera) show(t *tab, picture []byte, click []int) {
	screen := c.describe(t)
	screen.Click = click
	c.mu.Lock()
	defer c.mu.Unlock()
	same := click == nil && repeats(c.shown, screen) && bytes.Equal(picture, c.last)
	if c.last, c.lastTab = picture, t; !same {
		c.emit(picture, screen)
	}
}

func (c *camera) describe(t *tab) event.Screen {
	screen := get(c.b, func() event.Screen {
		return event.Screen{URL: t.url, Title: t.title, Width: viewWidth, Height: viewHeight}
	})
	screen.URL, screen.Title = clip(c.b.vault.redact(screen.URL), 2000), clip(c.b.vault.redact(screen.Title), 300)
	return screen
}

func repeats(shown *event.Screen, next event.Screen) bool {
	return shown != nil && shown.URL == next.URL && shown.Title == next.Title
}

// emit needs the camera's lock.
func (c *camera) emit(picture []byte, screen event.Screen) {
	if c.call != nil {
		c.shown = &screen
		emitFrame(c.call, picture, screen)
	}
}

// emitFrame drops a frame that cannot be stored, which is no reason to fail the action.
func emitFrame(call *tool.Call, picture []byte, screen event.Screen) {
	if name, err := call.Stage(picture); err == nil {
		call.Emit(event.Event{Type: event.ScreenFrame, Blob: name, Screen: screen})
	}
}

func (b *browser) screenshot(ctx context.Context, a *action, _ struct{}) (result tool.Result, err error) {
	b.awaitDocument(ctx, a.tab)
	var picture []byte
	// One that is being taken at this moment will do.
	taking := b.camera.underWay()
	if b.camera.catchUp(ctx); taking != nil && taking.newest && taking.tab == a.tab && ctx.Err() == nil {
		picture = taking.picture
	}
	if picture == nil {
		if picture, err = capture(ctx, a.tab); err != nil {
			return result, err
		}
	}
	result.Text = "The picture is 1280 by 720, in the units of x and y.\n" + asData(b.heading(a.tab))
	result.Blob, err = a.Stage(picture)
	return result, err
}
