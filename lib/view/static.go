package view

import (
	"bytes"
	"io/fs"
	"net/http"
	"time"

	"github.com/klauspost/compress/gzhttp"

	"agentd/lib/page"
	"agentd/share"
)

func (*Server) static(w http.ResponseWriter, r *http.Request) error {
	name := r.PathValue("file")
	data, err := fs.ReadFile(share.Web, "web/static/"+name)
	if name == "palette.css" {
		data, err = page.Palette(), nil
	}
	if err != nil {
		return &problem{http.StatusNotFound, "There is no such file."}
	}
	if name == "worker.js" {
		w.Header().Set("Service-Worker-Allowed", "/")
	}
	w.Header().Set("Cache-Control", "private, no-cache")
	w.Header().Set("ETag", `W/"`+page.Version()+`"`) // weak, since it also stands for the compressed file
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(data))
	return nil
}

func (*Server) version(w http.ResponseWriter, _ *http.Request) error {
	return writeJSON(w, http.StatusOK, map[string]string{"version": page.Version()})
}

// compressed gzips text for the clients that take it.
func compressed(next http.Handler) http.Handler {
	// zstd would save little more, and hold megabytes for each stream that is followed.
	wrap, _ := gzhttp.NewWrapper(gzhttp.MinSize(256), gzhttp.EnableZstd(false), gzhttp.ContentTypeFilter(func(kind string) bool {
		return kind != "image/png" && gzhttp.DefaultContentTypeFilter(kind)
	})) // the options are fixed
	return wrap(next)
}
