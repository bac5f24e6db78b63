package model

import (
	"encoding/base64"
	"net/http"
)

// Anthropic takes only small pictures once there are more than 20, and Gemini 20 MB in all, as base64.
const (
	maxPictures     = 20
	maxPictureBytes = 12 << 20
)

const lostPicture = "\n[an image is no longer stored]"

type picture struct{ mediaType, base64 string }

func (p picture) url() string { return "data:" + p.mediaType + ";base64," + p.base64 }

// album decides which of a request's pictures are sent.
type album struct {
	blind     bool
	described map[string]string
	// tooOld counts the pictures, from the first, that are left out.
	tooOld int
	shed   bool
}

// album leaves out the oldest pictures half a budget at a time, because each time changes what was
// sent before, which costs the cache and any signed reasoning. It depends on the messages alone.
func (e Endpoint) album(request Request) *album {
	a := &album{blind: e.Blind || request.Image == nil, described: request.Described}
	var kept []int
	total := 0
	for _, m := range request.Messages {
		a.shed = a.shed && m.Role != Assistant
		if a.blind || len(m.Images) == 0 {
			continue
		}
		for _, blob := range m.Images[len(m.memo.sizes):] {
			data, _ := request.Image(blob) // a lost one takes no room
			m.memo.sizes = append(m.memo.sizes, len(data))
		}
		for _, size := range m.memo.sizes {
			kept, total = append(kept, size), total+size
		}
		over := func(share int) bool { return len(kept) > maxPictures/share || total > maxPictureBytes/share }
		for full := over(1); full && (over(1) || over(2) && len(kept) > len(m.Images)); {
			kept, total, a.tooOld, a.shed = kept[1:], total-kept[0], a.tooOld+1, true
		}
	}
	return a
}

// next returns a note for each of the next message's pictures that cannot go, and the blobs that can.
func (a *album) next(m *Message) (notes string, shown []string) {
	for _, blob := range m.Images {
		switch a.tooOld--; {
		case a.blind && a.described[blob] != "":
			notes += "\n[this model does not take images; another describes this one:]\n" + a.described[blob]
		case a.blind:
			notes += "\n[an image is left out, because this model does not take images]"
		case a.tooOld >= 0:
			notes += "\n[an older image is left out]"
		default:
			shown = append(shown, blob)
		}
	}
	return notes, shown
}

func (m *outgoing) load(read func(string) ([]byte, error), blobs []string) {
	for _, blob := range blobs {
		if data, err := read(blob); err != nil || len(data) == 0 {
			m.text += lostPicture
		} else {
			m.pictures = append(m.pictures, picture{http.DetectContentType(data), base64.StdEncoding.EncodeToString(data)})
		}
	}
}
