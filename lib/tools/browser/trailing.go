package browser

import (
	"bytes"
	"context"
	"time"
)

// trailPatience stays within the time for which the runner takes frames after a result.
const trailPatience = 2 * time.Second

// trailing is a frame that is emitted off the path of its call, since a picture takes longer than most actions.
type trailing struct {
	tab *tab
	// newest says that nothing has been done to the page since the picture was asked for.
	newest  bool
	picture []byte
	done    chan struct{}
}

// trail emits for the open call, after any earlier such frame, the picture that obtain returns.
func (c *camera) trail(t *tab, click []int, obtain func() []byte) {
	screen := c.describe(t)
	screen.Click = click
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.call == nil {
		return
	}
	call, shown, last, before := c.call, c.shown, c.last, c.trailing
	next := &trailing{tab: t, newest: click == nil, done: make(chan struct{})}
	c.trailing = next
	go func() {
		defer close(next.done)
		next.picture = obtain()
		if before != nil {
			<-before.done
		}
		if next.picture == nil {
			return
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.last, c.lastTab = next.picture, t; click != nil || !repeats(shown, screen) || !bytes.Equal(last, next.picture) {
			emitFrame(call, next.picture, screen)
		}
	}()
}

// finish ends the open call's film with the picture as it is now.
func (c *camera) finish(t *tab) {
	c.stop() // or an older frame might follow the last
	c.trail(t, nil, func() []byte {
		ctx, cancel := context.WithTimeout(c.b.wire.alive, trailPatience)
		defer cancel()
		go func() { // a dialog stops the page from drawing
			c.b.await(ctx, trailPatience, func() bool { return t.dialog != nil })
			cancel()
		}()
		picture, _ := capture(ctx, t) // a tab that has gone has no last frame
		return picture
	})
}

// underWay returns the newest trailing frame if it has yet to be emitted.
func (c *camera) underWay() *trailing {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.trailing != nil {
		select {
		case <-c.trailing.done:
			c.trailing = nil
		default:
		}
	}
	return c.trailing
}

// catchUp waits until every trailing frame has been emitted.
func (c *camera) catchUp(ctx context.Context) {
	if last := c.underWay(); last != nil {
		select {
		case <-last.done:
		case <-ctx.Done():
		}
	}
}
