package view

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"agentd/lib/agent"
	"agentd/lib/bill"
	"agentd/lib/event"
	"agentd/lib/secret"
	"agentd/lib/store"
)

const (
	// maxBody leaves room for a message, and 32 MiB of files in base64.
	maxBody  = 48 << 20
	maxInput = 32 << 10
)

func readBody(w http.ResponseWriter, r *http.Request, into any) error {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return &problem{http.StatusRequestEntityTooLarge, fmt.Sprintf("The request is over the limit of %d MiB.", maxBody>>20)}
	}
	if err != nil || json.Unmarshal(store.TrimLine(body), into, event.Lenient) != nil {
		return badRequest(errors.New(`the body must be a JSON object, such as {"text":"hello"}`))
	}
	return nil
}

// posted is a request as it comes over HTTP.
type posted struct {
	store.Request
	Files []attachment `json:"files"`
}

// readRequest takes a request for an inbox. Who sent it is not for the sender to say.
func readRequest(w http.ResponseWriter, r *http.Request) (posted, error) {
	request := posted{Request: store.Request{Type: store.AskMessage}}
	err := readBody(w, r, &request)
	if request.Actor = "viewer"; r.Header.Get("Authorization") != "" {
		request.Actor = "api"
	}
	return request, err
}

func (s *Server) listSessions(w http.ResponseWriter, _ *http.Request) error {
	summaries, err := s.listing.index.List()
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, summaries)
}

func (s *Server) createSession(w http.ResponseWriter, r *http.Request) error {
	request, err := readRequest(w, r)
	if err != nil {
		return err
	}
	message := store.Request{Type: store.AskMessage, Actor: request.Actor, Text: request.Text, Context: request.Context}
	cfg, err := s.source.Load()
	if err = errors.Join(err, message.Check()); err != nil {
		return badRequest(err)
	}
	session, err := agent.Create(cfg, request.Setup)
	if _, unwritable := errors.AsType[*store.WriteError](err); unwritable {
		return err
	} else if err != nil {
		return badRequest(err)
	}
	if err = attach(session, &message, request.Files, cfg.Redactor()); err == nil {
		_, err = session.Post(message, cfg.Redactor())
	}
	if err != nil {
		return errors.Join(err, session.Remove())
	}
	w.Header().Set("Location", "/s/"+url.PathEscape(session.ID))
	return writeJSON(w, http.StatusCreated, map[string]string{"id": session.ID})
}

func (s *Server) postRequest(w http.ResponseWriter, r *http.Request) error {
	session, err := s.session(r)
	if err != nil {
		return err
	}
	request, err := readRequest(w, r)
	if err == nil && request.Type == store.AskInput {
		err = s.seal(session, &request.Request)
	}
	if err != nil {
		return err
	}
	if err := request.Check(); err != nil {
		return badRequest(err)
	}
	cfg, err := s.source.Read()
	if err != nil {
		return err
	}
	if request.Type == store.AskMessage {
		if err := attach(session, &request.Request, request.Files, cfg.Redactor()); err != nil {
			return err
		}
	}
	id, err := session.Post(request.Request, cfg.Redactor())
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusAccepted, map[string]string{"request": id})
}

// seal keeps what a person types, which may be a password, out of the inbox.
func (s *Server) seal(session store.Session, request *store.Request) error {
	if request.Text == "" || len(request.Text) > maxInput {
		return badRequest(fmt.Errorf("typed input must be from 1 to %d bytes", maxInput))
	}
	return s.feeds.with(session, func(f *feed) (err error) {
		if open := f.thread.Status; !f.attached || !slices.Contains(slices.Concat(open.Calls, open.Jobs), request.Call) {
			return &problem{http.StatusConflict, "That has ended, so nothing was typed."}
		}
		request.Sealed, err = secret.Seal(f.thread.Status.SealKey, request.Text)
		request.Text = ""
		return err
	})
}

// events sends the log's lines, from after a seq. With follow it goes on as the log grows.
func (s *Server) events(w http.ResponseWriter, r *http.Request) error {
	session, err := s.session(r)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/x-ndjson")
	out, reader, after := bufio.NewWriterSize(w, 64<<10), session.Reader(0), number(r, "after")
	send := func(e *event.Event) (err error) {
		if e.Seq > after {
			_, _ = out.Write(reader.Line.Data) // a failure repeats at the next write
			err = out.WriteByte('\n')
		}
		return err
	}
	flush := func() error { return errors.Join(out.Flush(), http.NewResponseController(w).Flush()) }
	if r.URL.Query().Has("follow") {
		_ = reader.Follow(r.Context(), send, flush) // it ends when the client or the session goes
	} else if errors.Join(reader.Read(send), flush()) != nil {
		panic(http.ErrAbortHandler) // so that a part is not taken for the whole
	}
	return nil
}

// blob serves a picture as one, and anything else as text, so that no blob can be a page.
func (s *Server) blob(w http.ResponseWriter, r *http.Request) error {
	session, err := s.session(r)
	if err != nil {
		return err
	}
	data, err := session.Blob(r.PathValue("name"))
	if err != nil {
		return &problem{http.StatusNotFound, "There is no such blob."}
	}
	kind := http.DetectContentType(data)
	if !strings.HasPrefix(kind, "image/") {
		kind = "text/plain; charset=utf-8"
	}
	w.Header().Set("Content-Type", kind)
	w.Header().Set("Cache-Control", "private, max-age=31536000, immutable")
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data))
	return nil
}

func (s *Server) removeSession(w http.ResponseWriter, r *http.Request) error {
	var body struct {
		Confirm bool `json:"confirm"`
	}
	err := readBody(w, r, &body)
	if err == nil && !body.Confirm {
		err = badRequest(errors.New(`this cannot be undone; send {"confirm":true}`))
	}
	if err != nil {
		return err
	}
	err = s.withFeed(r, func(f *feed) error {
		if f.attached {
			return &problem{http.StatusConflict, "It is still running. Stop it first."}
		}
		if _, err := bill.Load(f.session.State); err != nil { // a log may hold the only record of a charge
			return err
		}
		return f.session.Remove()
	})
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, map[string]string{"removed": r.PathValue("id")})
}
