package view

import (
	"errors"
	"html/template"
	"net/http"

	"agentd/lib/config"
	"agentd/lib/page"
	"agentd/lib/token"
)

func (*Server) tokensTab(_ *http.Request, cfg *config.Config) (any, error) {
	tokens, err := token.List(cfg.Dir)
	origin, unreachable := cfg.PhoneOrigin()
	return map[string]any{
		"Tokens": tokens, "Origin": origin, "Unreachable": unreachable, "OwnAuthority": cfg.ServesTLS() && cfg.Get(config.TLSCert) == "",
	}, err
}

// createToken answers with the only sight of the token, and with a code for a phone if one can reach the viewer.
func createToken(cfg *config.Config, f form) (outcome, error) {
	secret, err := token.Create(cfg.Dir, f.get("name"), token.Scope(f.get("scope")))
	if err != nil {
		return outcome{}, refusedToken(err)
	}
	issued := map[string]any{"Name": f.get("name"), "Scope": f.get("scope"), "Secret": secret}
	if origin, err := cfg.PhoneOrigin(); err == nil {
		if code, err := token.NewQR(config.ViewerURL(origin, secret)); err == nil { // the token must be shown even so
			issued["Origin"], issued["Code"] = origin, template.HTML(code.SVG())
		}
	}
	shown, err := page.Render("settings-issued", issued)
	return outcome{Shown: shown}, err
}

func revokeToken(cfg *config.Config, f form) (outcome, error) {
	return said("The token is revoked.", refusedToken(token.Revoke(cfg.Dir, f.get("name"))))
}

func refusedToken(err error) error {
	if _, ok := errors.AsType[token.Refusal](err); ok {
		return badRequest(err)
	}
	return err
}
