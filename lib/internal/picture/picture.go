// Package picture makes an image fit to show a model.
package picture

import (
	"bytes"
	"fmt"
	"image"
	_ "image/gif" // registers its decoder
	"image/jpeg"
	"image/png"
	"unicode/utf8"

	_ "golang.org/x/image/bmp" // registers its decoder
	"golang.org/x/image/draw"
	_ "golang.org/x/image/webp" // registers its decoder
)

const (
	// maxEdge is the size past which providers shrink a picture themselves, or refuse it.
	maxEdge   = 1568
	maxBytes  = 3 << 20
	maxPixels = 100_000_000
)

// Is reports whether data begins as a picture does, whatever its file is called.
func Is(data []byte) bool {
	_, format, _ := image.DecodeConfig(bytes.NewReader(data))
	return format != "" && !utf8.Valid(data) // text may well begin with "GIF89a"
}

// Prepare returns a PNG or JPEG within every provider's limits, and the original's size.
func Prepare(data []byte) ([]byte, image.Point, error) {
	config, format, err := image.DecodeConfig(bytes.NewReader(data))
	size := image.Pt(config.Width, config.Height)
	if err == nil && (size.X*size.Y > maxPixels || size.X*size.Y == 0) {
		return nil, size, fmt.Errorf("the picture is %d by %d; it must have from 1 to %d million pixels", size.X, size.Y, maxPixels/1_000_000)
	}
	decoded, _, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		return nil, size, fmt.Errorf("the picture is damaged or of an unknown kind: %w", err)
	}
	longest := max(size.X, size.Y)
	if longest <= maxEdge && len(data) <= maxBytes && (format == "png" || format == "jpeg") {
		return data, size, nil
	}
	if longest > maxEdge {
		small := image.NewRGBA(image.Rect(0, 0, max(1, size.X*maxEdge/longest), max(1, size.Y*maxEdge/longest)))
		draw.BiLinear.Scale(small, small.Bounds(), decoded, decoded.Bounds(), draw.Src, nil)
		decoded = small
	}
	var out bytes.Buffer
	if format != "jpeg" {
		if err := png.Encode(&out, decoded); err != nil || out.Len() <= maxBytes {
			return out.Bytes(), size, err
		}
		out.Reset()
	}
	err = jpeg.Encode(&out, decoded, &jpeg.Options{Quality: 85})
	return out.Bytes(), size, err
}
