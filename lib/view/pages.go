package view

import (
	"cmp"
	"fmt"
	"html/template"
	"net/http"
	"os"
	"slices"

	"agentd/lib/config"
	"agentd/lib/page"
	"agentd/lib/timeline"
)

// document is all that a page is drawn from.
type document struct {
	Rail rail
	// Ops and Admin say what the reader's token allows.
	Ops, Admin bool
	// Session and Thread are empty on the home page.
	Session *standing
	Thread  window
	Marks   []timeline.Mark
	Model   modelForm
	// Workdir and Approval are what a new session starts with.
	Workdir  string
	Approval string
	Modes    []string
	otherPage
}

// otherPage is a page that is not a session. Styles and Scripts name its own files under static/.
type otherPage struct {
	Title           string
	Body            template.HTML
	Styles, Scripts []string
}

// writeOther draws a template with data as the body of such a page.
func (s *Server) writeOther(w http.ResponseWriter, r *http.Request, other otherPage, name string, data any) (err error) {
	if other.Body, err = page.Render(name, data); err != nil {
		return err
	}
	return s.writePage(w, r, "other", &document{otherPage: other})
}

func (s *Server) home(w http.ResponseWriter, r *http.Request) error {
	return s.writePage(w, r, "page", &document{})
}

func (s *Server) sessionPage(w http.ResponseWriter, r *http.Request) error {
	session, err := s.session(r)
	if err != nil {
		return err
	}
	doc := new(document)
	err = s.feeds.with(session, func(f *feed) (err error) {
		doc.Session, doc.Marks = f.standing(), slices.Clone(f.outline.Marks)
		doc.Thread, err = f.latest()
		return err
	})
	if err != nil {
		return err
	}
	return s.writePage(w, r, "page", doc)
}

func (s *Server) writePage(w http.ResponseWriter, r *http.Request, name string, doc *document) error {
	cfg, err := s.source.Read()
	if err != nil {
		return err
	}
	if doc.Rail, err = s.listing.rail(doc.Session, true); err != nil {
		return err
	}
	doc.Ops, doc.Admin = scopeOf(r) >= opsScope, scopeOf(r) >= adminScope
	here, _ := os.Getwd() // if it is gone, the person is asked for another
	doc.Model, doc.Workdir = modelFormOf(cfg), cmp.Or(cfg.Get(config.Workdir), here)
	doc.Approval, doc.Modes = cfg.Get(config.Approval), config.ApprovalModes
	if !doc.Admin { // only an admin may loosen it
		doc.Modes = doc.Modes[max(0, slices.Index(doc.Modes, doc.Approval)):]
	}
	html, err := page.Render(name, doc)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	fmt.Fprint(w, html)
	return nil
}
