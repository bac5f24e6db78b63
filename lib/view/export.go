package view

import (
	"mime"
	"net/http"

	"agentd/lib/export"
)

var exportRoutes = []route{
	{"GET /api/sessions/{id}/export/html", readScope, download("html")},
	{"GET /api/sessions/{id}/export/md", readScope, download("md")},
}

// download sends a session as a file in one of export.Formats.
func download(format string) func(*Server, http.ResponseWriter, *http.Request) error {
	return func(s *Server, w http.ResponseWriter, r *http.Request) error {
		session, err := s.session(r)
		if err != nil {
			return err
		}
		recording, err := export.Read(session, nil)
		if err != nil {
			return err
		}
		w.Header().Set("Content-Type", export.Formats[format].MediaType)
		w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": "agent-" + session.ID + "." + format}))
		if export.Formats[format].Write(w, recording) != nil {
			panic(http.ErrAbortHandler) // so that a part is not taken for the whole
		}
		return nil
	}
}
