package thread

import (
	"slices"

	"agentd/lib/event"
)

// maxFrames is how many pictures a card's strip holds. The log keeps them all.
const maxFrames = 24

// Frame is one picture of a screen.
type Frame struct {
	Blob string
	event.Screen
}

// Latest returns the card's newest frame, or nil.
func (c *Card) Latest() *Frame {
	if len(c.Frames) == 0 {
		return nil
	}
	return &c.Frames[len(c.Frames)-1]
}

// addFrame keeps the first frame, the last and the clicks, and thins the rest evenly as the film grows.
func (c *Card) addFrame(e *event.Event) {
	frame := Frame{e.Blob, e.Screen}
	if len(frame.Click) != 2 {
		frame.Click = nil
	}
	if last := c.Latest(); last != nil && last.Click == nil && (last.Blob == e.Blob || (c.shot%max(c.stride, 1) != 0 && len(c.Frames) > 1)) {
		c.Frames = c.Frames[:len(c.Frames)-1]
	}
	c.Frames, c.shot = append(c.Frames, frame), c.shot+1
	if len(c.Frames) <= maxFrames {
		return
	}
	clicks := 0
	for _, frame := range c.Frames {
		clicks += len(frame.Click) / 2
	}
	var kept []Frame
	for i, frame := range c.Frames {
		if i%2 == 0 || i == len(c.Frames)-1 || (frame.Click != nil && clicks < maxFrames/2) {
			kept = append(kept, frame)
		}
	}
	c.Frames, c.stride = kept, 2*max(c.stride, 1)
}

// evict takes deleted pictures out of every strip.
func (t *Thread) evict(e *event.Event) {
	gone := map[string]bool{}
	for _, blob := range e.Evicted {
		gone[blob] = true
	}
	for _, card := range t.Cards {
		if before := len(card.Frames); before > 0 {
			if card.Frames = slices.DeleteFunc(card.Frames, func(f Frame) bool { return gone[f.Blob] }); len(card.Frames) < before {
				card.Changed = e.Seq
			}
		}
	}
}
