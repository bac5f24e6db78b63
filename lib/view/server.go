// Package view is the web viewer. It reads logs and writes inboxes, and runs nothing itself.
package view

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"agentd/lib/config"
	"agentd/lib/event"
	"agentd/lib/status"
	"agentd/lib/store"
)

// Server serves one state directory.
type Server struct {
	source config.Source
	// listenHost is the name that the server was told to listen on.
	listenHost string
	feeds      feeds
	listing    listing
}

// New returns a server.
func New(source config.Source, listen string) *Server {
	host, _, _ := net.SplitHostPort(listen) // the setting has been checked
	return &Server{source: source, listenHost: host, listing: listing{index: status.OpenIndex(source.Dir)}}
}

// route is a handler whose error becomes the response.
type route struct {
	pattern string
	scope   scope
	handle  func(*Server, http.ResponseWriter, *http.Request) error
}

// accessRoutes are what a browser needs in order to show, keep and trust the viewer.
var accessRoutes = []route{
	{"GET /static/{file}", readScope, (*Server).static},
	{"GET /offline", readScope, (*Server).offline},
	{"GET /api/version", readScope, (*Server).version},
	{"GET /authority.crt", readScope, (*Server).authority},
}

// routes lists all that the server answers. Every one of them is behind the gate.
func routes() []route {
	return slices.Concat(sessionRoutes, exportRoutes, settingsRoutes, modelRoutes, accessRoutes)
}

// Handler returns the whole viewer.
func (s *Server) Handler() http.Handler {
	mux := http.NewServeMux()
	for _, route := range routes() {
		mux.HandleFunc(route.pattern, func(w http.ResponseWriter, r *http.Request) {
			err := s.permit(route, w, r)
			if err == nil {
				err = route.handle(s, w, r)
			}
			if err != nil {
				fail(w, r, err)
			}
		})
	}
	return s.gate(compressed(mux))
}

// Serve answers on listener until ctx ends.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	server := &http.Server{
		Handler: s.Handler(), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// problem is an error with its HTTP status.
type problem struct {
	status int
	text   string
}

func (p *problem) Error() string { return p.text }

func badRequest(err error) error { return &problem{http.StatusBadRequest, err.Error()} }

var errNoSession = &problem{http.StatusNotFound, "There is no such session. It may have been removed."}

// fail answers a browser's navigation with a page, and anything else with JSON.
func fail(w http.ResponseWriter, r *http.Request, err error) {
	p, ok := errors.AsType[*problem](err)
	if errors.Is(err, store.ErrRemoved) {
		p = errNoSession
	} else if !ok {
		p = &problem{http.StatusInternalServerError, err.Error()}
	}
	if r.Header.Get("Sec-Fetch-Mode") == "navigate" || strings.Contains(r.Header.Get("Accept"), "text/html") {
		writeNotice(w, p)
		return
	}
	_ = writeJSON(w, p.status, map[string]string{"error": p.text}) // the client has gone
}

func writeJSON(w http.ResponseWriter, status int, value any) error {
	line, err := event.AppendLine(nil, value)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(line) // the client has gone
	return nil
}

// session returns the session that a request names, by its exact id.
func (s *Server) session(r *http.Request) (store.Session, error) {
	id := cmp.Or(r.PathValue("id"), r.URL.Query().Get("session"))
	if session := s.source.Dir.Session(id); store.ValidID(id) && session.Exists() {
		return session, nil
	}
	return store.Session{}, errNoSession
}
