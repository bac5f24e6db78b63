package event

// Events about screens, and about a person taking one over. Tools write only screen.frame.
const (
	ScreenFrame   Type = "screen.frame"
	TakeoverStart Type = "takeover.start"
	TakeoverEnd   Type = "takeover.end"
	// BlobEvict lists frames that were deleted to keep a session within its disk budget.
	BlobEvict Type = "blob.evict"
)

// Screen describes the picture of a screen.frame.
type Screen struct {
	URL   string `json:"url,omitzero"`
	Title string `json:"title,omitzero"`
	// Width and Height are in the units of Click and of a person's input, whatever the picture's own size.
	Width  int `json:"width,omitzero"`
	Height int `json:"height,omitzero"`
	// Click is the x and y of a click that was made on this picture.
	Click []int `json:"click,omitempty"`

	Evicted []string `json:"evicted,omitempty"`
}
