package view

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strconv"

	"agentd/lib/config"
	"agentd/lib/event"
	"agentd/lib/store"
	"agentd/lib/token"
)

// scope is the least that a token must be allowed for a route. It is an index into token.Scopes.
type scope int

const (
	// readScope watches, opsScope also drives sessions, and adminScope also changes settings and secrets.
	readScope scope = iota
	opsScope
	adminScope
)

// requestRoutes take a store.Request, of which some parts reach beyond its session.
var requestRoutes = []string{"POST /api/sessions", "POST /api/sessions/{id}/inbox"}

// scopeOf returns what an admitted request's token allows.
func scopeOf(r *http.Request) scope {
	granted, _ := r.Context().Value(passKey{}).(pass) // without one, the narrowest
	return granted.scope
}

// permit refuses what a request's token does not allow.
func (s *Server) permit(route route, w http.ResponseWriter, r *http.Request) error {
	held := scopeOf(r)
	if held < route.scope {
		return &problem{http.StatusForbidden, fmt.Sprintf("This needs an %s token, and yours is %s.", token.Scopes[route.scope], token.Scopes[held])}
	}
	if held == adminScope || !slices.Contains(requestRoutes, route.pattern) {
		return nil
	}
	var body bytes.Buffer
	r.Body = io.NopCloser(io.TeeReader(r.Body, &body))
	request, err := readRequest(w, r)
	if r.Body = io.NopCloser(&body); err != nil {
		return err
	}
	cfg, err := s.source.Read()
	if err != nil {
		return err
	}
	if deed := beyondOps(cfg, request.Request); deed != "" {
		return &problem{http.StatusForbidden, "Only an admin token may " + deed + "."}
	}
	return nil
}

// beyondOps names the part of a request that would change or get round a setting, if any.
func beyondOps(cfg *config.Config, request store.Request) string {
	strictness := func(mode string) int { return slices.Index(config.ApprovalModes, mode) }
	// What is harmless is listed, so that a new field is the admin's until somebody decides otherwise.
	rest := request.Setup
	rest.Cwd, rest.Approval, rest.Model, rest.Plan, rest.MaxSteps, rest.MaxCost = "", "", "", "", 0, 0
	rest.Name, rest.Pin = "", ""
	costLimit, _ := strconv.ParseFloat(cfg.Get(config.MaxCost), 64) // none is 0
	switch mode := cfg.Get(config.Approval); {
	case request.Answer == event.Always:
		return "answer always, which saves a rule; allow it once instead"
	case strictness(request.Approval) >= 0 && strictness(request.Approval) < strictness(mode):
		return "choose a looser approval mode than " + mode
	case request.MaxSteps > cfg.Int(config.MaxSteps), request.MaxCost < 0, costLimit > 0 && request.MaxCost > costLimit:
		return "raise a limit above its setting"
	case !reflect.ValueOf(rest).IsZero():
		return "choose a session's provider, base_url or sandbox"
	}
	return ""
}
