package view

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strings"

	"agentd/lib/config"
	"agentd/lib/model"
	"agentd/lib/price"
	"agentd/lib/provider"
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
	Presets    []preset
	ready      bool
}

// preset fills the form in for a provider.
type preset struct {
	Title, Address, Model string
	NeedsKey              bool
}

// Ready reports whether a task can be run.
func (f modelForm) Ready() bool { return f.ready }

func modelFormOf(cfg *config.Config) modelForm {
	endpoint := provider.Endpoint(cfg, provider.InForce(cfg))
	form := modelForm{BaseURL: endpoint.BaseURL, Model: endpoint.Model, HasKey: endpoint.Key != "", ready: provider.Missing(endpoint) == nil}
	for _, setting := range []config.Setting{config.Model, config.BaseURL, config.Provider} {
		if value, origin := cfg.Find(setting); origin.BeatsSaved() && value != config.Auto {
			form.Overridden = setting.Variable()
		}
	}
	for _, vendor := range config.Vendors {
		if address, _ := cfg.Address(vendor); vendor.Name != config.Compatible {
			form.Presets = append(form.Presets, preset{vendorTitle(vendor.Name), address, price.Default(vendor.Name), vendor.Hosted()})
		}
	}
	return form
}

type modelChoice struct {
	BaseURL string `json:"base_url"`
	Key     string `json:"key"`
	Model   string `json:"model"`
}

func checkConnection(address, key string) error {
	if err := errors.Join(config.BaseURL.Check(cmp.Or(address, "none")), config.CheckKey(key)); err != nil {
		return badRequest(errors.New(strings.Replace(err.Error(), "base_url", "the address", 1)))
	}
	return nil
}

// readChoice returns the model that the form names, and the key typed. With none typed, it uses the one that belongs to that server.
func readChoice(cfg *config.Config, w http.ResponseWriter, r *http.Request) (endpoint model.Endpoint, typed string, err error) {
	var choice modelChoice
	if err := readBody(w, r, &choice); err != nil {
		return endpoint, "", err
	}
	origin := model.Origin{BaseURL: config.Server(choice.BaseURL), Model: strings.TrimSpace(choice.Model)}
	origin.Provider, typed = config.ProviderAt(origin.BaseURL), strings.TrimSpace(choice.Key)
	if i := slices.IndexFunc(config.Vendors, func(v config.Vendor) bool {
		address, _ := cfg.Address(v)
		return v.Name != config.Compatible && address == origin.BaseURL
	}); i >= 0 {
		origin.Provider = config.Vendors[i].Name
	}
	endpoint = provider.Endpoint(cfg, origin)
	endpoint.Key = cmp.Or(typed, endpoint.Key)
	return endpoint, typed, checkConnection(origin.BaseURL, typed)
}

// refusedByServer leaves out the advice for a bad key, which is to come to this form.
func refusedByServer(err error) error {
	if failure, ok := errors.AsType[*model.Failure](err); ok && failure.Kind == model.BadKey {
		return &problem{http.StatusBadGateway, "the key was not accepted: " + failure.Message}
	}
	return &problem{http.StatusBadGateway, err.Error()}
}

func (s *Server) listModels(w http.ResponseWriter, r *http.Request) error {
	cfg, err := s.source.Load()
	if err != nil {
		return err
	}
	endpoint, _, err := readChoice(cfg, w, r)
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
	cfg, err := s.source.Load()
	if err != nil {
		return err
	}
	endpoint, typed, err := readChoice(cfg, w, r)
	if err != nil {
		return err
	}
	if endpoint.Model == "" {
		return badRequest(errors.New("name a model"))
	}
	if err := endpoint.Check(r.Context()); err != nil {
		return refusedByServer(err)
	}
	if typed != "" {
		err = config.SaveKey(cfg.Dir, endpoint.BaseURL, typed)
	}
	vendor, _ := config.VendorNamed(endpoint.Provider)
	if address, _ := cfg.Address(vendor); address != endpoint.BaseURL {
		err = errors.Join(err, config.Save(cfg.Dir, vendor.AddressSetting(), endpoint.BaseURL))
	}
	if vendor.Name == config.Compatible { // as agent-config set base_url and set model would, so that either can change it later
		err = errors.Join(err, config.Save(cfg.Dir, config.Model, endpoint.Model), config.Save(cfg.Dir, vendor.ModelSetting(), ""), config.Save(cfg.Dir, config.Provider, ""))
	} else {
		err = errors.Join(err, chooseModel(cfg, vendor, endpoint.Model))
	}
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, map[string]string{"provider": endpoint.Provider, "base_url": endpoint.BaseURL, "model": endpoint.Model})
}
