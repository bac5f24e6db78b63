package thread

import (
	"fmt"
	"slices"
	"testing"

	"agentd/lib/event"
	"agentd/lib/testkit"
)

func TestAStripStaysShortAndKeepsItsEndsAndClicks(t *testing.T) {
	for seed, random := range testkit.Seeded(100) {
		count, card := 1+random.IntN(1<<(seed%13)), new(Card)
		click := random.IntN(count)
		for i := range count {
			e := &event.Event{Blob: fmt.Sprint(i)}
			if i == click {
				e.Click = []int{1, 2}
			}
			card.addFrame(e)
		}
		clicked := slices.ContainsFunc(card.Frames, func(f Frame) bool { return f.Click != nil && f.Blob == fmt.Sprint(click) })
		if n := len(card.Frames); n > maxFrames || n < min(count, maxFrames/2) || !clicked || card.Frames[0].Blob != "0" || card.Latest().Blob != fmt.Sprint(count-1) {
			t.Fatalf("case %d: %d frames became %v", seed, count, card.Frames)
		}
	}
}
