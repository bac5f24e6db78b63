package web

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"mime"
	"net/http"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"agentd/lib/plain"
)

// reading is what a reply says, with notes on what was left out.
type reading struct {
	title, text string
	notes       []string
}

func (r *reply) mediaType() string {
	declared, _, _ := mime.ParseMediaType(r.header.Get("Content-Type"))
	sniffed, _, _ := strings.Cut(http.DetectContentType(r.body), ";")
	return plain.Head(cmp.Or(declared, sniffed), 100)
}

func (r *reply) read(ctx context.Context, full bool) (reading, error) {
	text, kind := r.decode(), r.mediaType()
	if coding := r.header.Get("Content-Encoding"); coding != "" && coding != "identity" {
		return reading{}, fmt.Errorf("it is compressed as %.20q, which was not asked for; use the browser", coding)
	}
	if kind == "text/html" || kind == "application/xhtml+xml" {
		return readHTML(ctx, text, r.url, full)
	}
	if strings.Contains(text, "\x00") || bytes.HasPrefix(r.body, []byte("%PDF-")) {
		return reading{}, fmt.Errorf("it is not text but %s of %s; download it with a shell command", kind, humanize.Bytes(uint64(len(r.body))))
	}
	if strings.TrimSpace(text) == "" {
		return reading{notes: []string{"The reply is empty."}}, nil
	}
	return reading{text: text}, nil
}

var xmlCharset = regexp.MustCompile(`^<\?xml[^>]* encoding=["']([\w-]+)`)

// decode returns the body in the charset that it declares.
func (r *reply) decode() string {
	contentType := r.header.Get("Content-Type")
	if found := xmlCharset.FindSubmatch(r.body); found != nil && !strings.Contains(strings.ToLower(contentType), "charset") {
		contentType = "text/xml; charset=" + string(found[1])
	}
	encoding, name, certain := charset.DetermineEncoding(r.body, contentType)
	if !certain && name == "windows-1252" && utf8.Valid(r.body) {
		encoding = unicode.UTF8 // the library guessed from the first kilobyte alone
	}
	text, _, _ := transform.Bytes(unicode.BOMOverride(encoding.NewDecoder()), r.body) // decoders replace, and never fail
	return string(text)
}
