package view

import (
	"cmp"
	"errors"
	"html/template"
	"net/http"
	"slices"
	"strings"

	"agentd/lib/config"
	"agentd/lib/page"
)

var settingsRoutes = []route{
	{"GET /settings", adminScope, (*Server).settingsPage},
	{"GET /settings/{tab}", adminScope, (*Server).settingsPage},
	{"POST /api/settings/set", adminScope, change(setSetting)},
	{"POST /api/settings/connect", adminScope, change(connectProvider)},
	{"POST /api/settings/forget-key", adminScope, change(forgetKey)},
	{"POST /api/settings/refresh", adminScope, change(refreshModels)},
	{"POST /api/settings/use", adminScope, change(useModel)},
	{"POST /api/settings/allow", adminScope, change(allowRule)},
	{"POST /api/settings/disallow", adminScope, change(revokeRule)},
	{"POST /api/settings/secret", adminScope, change(saveSecret)},
	{"POST /api/settings/forget-secret", adminScope, change(forgetSecret)},
	{"POST /api/settings/instructions", adminScope, change(saveInstructions)},
	{"POST /api/settings/token", adminScope, change(createToken)},
	{"POST /api/settings/revoke-token", adminScope, change(revokeToken)},
}

// tab is one page of the settings. The template "settings-NAME" draws what gather returns.
type tab struct {
	Name, Title string
	gather      func(*Server, *http.Request, *config.Config) (any, error)
}

var tabs = []tab{
	{"providers", "Providers", (*Server).providersTab},
	{"tools", "Tools", (*Server).toolsTab},
	{"secrets", "Secrets", (*Server).secretsTab},
	{"instructions", "Instructions", (*Server).instructionsTab},
	{"tokens", "Tokens", (*Server).tokensTab},
	{"billing", "Billing", (*Server).billingTab},
}

func (s *Server) settingsPage(w http.ResponseWriter, r *http.Request) error {
	i := slices.IndexFunc(tabs, func(t tab) bool { return t.Name == cmp.Or(r.PathValue("tab"), tabs[0].Name) })
	if i < 0 {
		return &problem{http.StatusNotFound, "There is no such page of settings."}
	}
	cfg, err := s.source.Read() // even bad ones, since this is where they are mended
	if err != nil {
		return err
	}
	shown := struct {
		Tabs    []tab
		Current string
		Body    template.HTML
		// Invalid is a setting that will not do, and Failure what keeps this tab from being shown.
		Invalid, Failure error
	}{Tabs: tabs, Current: tabs[i].Name}
	_, shown.Invalid = s.source.Load()
	var data any
	if data, shown.Failure = tabs[i].gather(s, r, cfg); shown.Failure == nil {
		if shown.Body, err = page.Render("settings-"+shown.Current, data); err != nil {
			return err
		}
	}
	return s.writeOther(w, r, otherPage{Title: "Settings", Styles: []string{"settings.css"}, Scripts: []string{"settings.js"}}, "settings", shown)
}

// form holds the fields of a form on these pages, and the request that brought them.
type form struct {
	*http.Request
	fields map[string]string
}

func (f form) get(name string) string { return strings.TrimSpace(f.fields[name]) }

// outcome is what the page says after a change. Shown is for a dialog, and is never sent again.
type outcome struct {
	Said  string        `json:"said"`
	Shown template.HTML `json:"shown,omitzero"`
}

func said(text string, err error) (outcome, error) { return outcome{Said: text}, err }

// change makes a handler of a function that carries out a form.
func change(apply func(*config.Config, form) (outcome, error)) func(*Server, http.ResponseWriter, *http.Request) error {
	return func(s *Server, w http.ResponseWriter, r *http.Request) error {
		posted := form{Request: r}
		if err := readBody(w, r, &posted.fields); err != nil {
			return err
		}
		cfg, err := s.source.Read()
		if err != nil {
			return err
		}
		result, err := apply(cfg, posted)
		if err != nil {
			return err
		}
		return writeJSON(w, http.StatusOK, result)
	}
}

func refuse(text string) (outcome, error) { return outcome{}, badRequest(errors.New(text)) }

// field is a setting as a form shows it.
type field struct {
	Key, Value string
	// Fixed names the flag or the variable that beats whatever is saved.
	Fixed string
}

func fieldOf(cfg *config.Config, setting config.Setting) field {
	value, origin := cfg.Find(setting)
	shown := field{Key: setting.Key, Value: value}
	if origin == config.FromFlag {
		shown.Fixed = "a flag"
	} else if origin.BeatsSaved() {
		shown.Fixed = setting.Variable()
	}
	return shown
}

func setSetting(cfg *config.Config, f form) (outcome, error) {
	setting, err := config.Named(f.get("key"))
	if err == nil {
		err = setting.Check(f.get("value"))
	}
	if err != nil {
		return outcome{}, badRequest(err)
	}
	return said("Saved.", config.Save(cfg.Dir, setting, f.get("value")))
}
