package view

import (
	"cmp"
	"errors"
	"net/http"
	"strings"

	"agentd/lib/agent"
	"agentd/lib/config"
	"agentd/lib/model"
)

var modelRoutes = []route{
	{"POST /api/models", adminScope, (*Server).listModels},
	{"POST /api/model", adminScope, (*Server).saveModel},
}

// modelForm is what the page may know about the model. It never includes the key.
type modelForm struct {
	BaseURL, Model string
	HasKey         bool
	// Overridden names a variable that beats whatever the form saves.
	Overridden string
}

// Ready reports whether a task can be run.
func (f modelForm) Ready() bool { return f.BaseURL != "" && f.Model != "" }

func modelFormOf(cfg *config.Config) modelForm {
	form := modelForm{BaseURL: cfg.Get(config.BaseURL), Model: cfg.Get(config.Model)}
	key, _ := cfg.Key(form.BaseURL)
	form.HasKey = key != ""
	for _, setting := range []config.Setting{config.Model, config.BaseURL} {
		if _, origin := cfg.Find(setting); origin.BeatsSaved() {
			form.Overridden = setting.Variable()
		}
	}
	return form
}

type modelChoice struct {
	BaseURL string `json:"base_url"`
	Key     string `json:"key"`
	Model   string `json:"model"`
}

// readChoice returns what the form names. With no key typed, it uses the one that belongs to that server.
func (s *Server) readChoice(w http.ResponseWriter, r *http.Request) (choice modelChoice, endpoint model.Endpoint, err error) {
	if err := readBody(w, r, &choice); err != nil {
		return choice, endpoint, err
	}
	choice = modelChoice{config.Server(choice.BaseURL), strings.TrimSpace(choice.Key), strings.TrimSpace(choice.Model)}
	if err := errors.Join(config.BaseURL.Check(cmp.Or(choice.BaseURL, "none")), config.CheckKey(choice.Key)); err != nil {
		return choice, endpoint, badRequest(errors.New(strings.Replace(err.Error(), "base_url", "the address", 1)))
	}
	cfg, err := s.source.Load()
	if err != nil {
		return choice, endpoint, err
	}
	endpoint = agent.Endpoint(cfg, choice.BaseURL, choice.Model)
	endpoint.Key = cmp.Or(choice.Key, endpoint.Key)
	return choice, endpoint, nil
}

// refusedByServer leaves out the advice for a bad key, which is to come to this form.
func refusedByServer(err error) error {
	if failure, ok := errors.AsType[*model.Failure](err); ok && failure.Kind == model.BadKey {
		return &problem{http.StatusBadGateway, "the key was not accepted: " + failure.Message}
	}
	return &problem{http.StatusBadGateway, err.Error()}
}

func (s *Server) listModels(w http.ResponseWriter, r *http.Request) error {
	_, endpoint, err := s.readChoice(w, r)
	if err != nil {
		return err
	}
	names, err := endpoint.Models(r.Context())
	if err != nil {
		return refusedByServer(err)
	}
	return writeJSON(w, http.StatusOK, names)
}

// saveModel saves nothing until the model has answered.
func (s *Server) saveModel(w http.ResponseWriter, r *http.Request) error {
	choice, endpoint, err := s.readChoice(w, r)
	if err != nil {
		return err
	}
	if choice.Model == "" {
		return badRequest(errors.New("name a model"))
	}
	if err := endpoint.Check(r.Context()); err != nil {
		return refusedByServer(err)
	}
	if choice.Key != "" {
		err = config.SaveKey(s.source.Dir, choice.BaseURL, choice.Key)
	}
	err = errors.Join(err, config.Save(s.source.Dir, config.BaseURL, choice.BaseURL), config.Save(s.source.Dir, config.Model, choice.Model))
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, map[string]string{"base_url": choice.BaseURL, "model": choice.Model})
}
