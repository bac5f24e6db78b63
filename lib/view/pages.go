package view

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"os"

	"agentd/lib/config"
	"agentd/lib/page"
)

// document is all that a page is drawn from.
type document struct {
	Rail rail
	// Session and Thread are empty on the home page.
	Session *standing
	Thread  window
	Model   modelForm
	// Workdir and Approval are what a new session starts with.
	Workdir  string
	Approval string
	Modes    []string
}

func (s *Server) home(w http.ResponseWriter, _ *http.Request) error {
	return s.writePage(w, &document{})
}

func (s *Server) sessionPage(w http.ResponseWriter, r *http.Request) error {
	session, err := s.session(r)
	if err != nil {
		return err
	}
	doc := new(document)
	err = s.feeds.with(session, func(f *feed) (err error) {
		doc.Session = f.standing()
		doc.Thread, err = f.before(math.MaxInt64)
		return err
	})
	if err != nil {
		return err
	}
	return s.writePage(w, doc)
}

func (s *Server) writePage(w http.ResponseWriter, doc *document) error {
	cfg, err := s.source.Read()
	if err != nil {
		return err
	}
	if doc.Rail, err = s.listing.rail(doc.Session, true); err != nil {
		return err
	}
	here, _ := os.Getwd() // if it is gone, the person is asked for another
	doc.Model, doc.Workdir = modelFormOf(cfg), cmp.Or(cfg.Get(config.Workdir), here)
	doc.Approval, doc.Modes = cfg.Get(config.Approval), config.ApprovalModes
	html, err := page.Render("page", doc)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	fmt.Fprint(w, html)
	return nil
}
