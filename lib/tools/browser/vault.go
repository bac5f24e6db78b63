package browser

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"agentd/lib/config"
	"agentd/lib/event"
	"agentd/lib/secret"
)

// minPrivate keeps a password from being so short that redacting it would wreck all other text.
const minPrivate = 4

// vault knows what must not leave the browser: saved secrets, and what has been in a password field.
type vault struct {
	mu    sync.Mutex
	named map[string]string
	// typed holds each private field's values. While a value is being typed, only its longest form is kept.
	typed map[string][]string
	// known is text that the model wrote itself.
	known map[string]bool
	// parameters find, by a private field's name, its escaped value in an address.
	parameters map[string]*regexp.Regexp
}

func newVault() *vault {
	return &vault{typed: map[string][]string{}, known: map[string]bool{}, parameters: map[string]*regexp.Regexp{}}
}

func (v *vault) load(cfg *config.Config) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.named = map[string]string{}
	for _, name := range cfg.SecretNames() {
		saved, _ := cfg.Secret(name)
		v.named[saved.Value] = name
	}
}

func (v *vault) learn(field, value string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	values := v.typed[field]
	if len(value) >= minPrivate && !slices.Contains(values, value) {
		values = slices.DeleteFunc(values, func(old string) bool { return strings.HasPrefix(value, old) })
		v.typed[field] = append(values[max(0, len(values)-32):], value)
	}
}

func (v *vault) learnParameter(name string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.parameters[name] == nil {
		v.parameters[name] = regexp.MustCompile(`([?&]` + regexp.QuoteMeta(url.QueryEscape(name)) + `=)[^&#\s"]*%[^&#\s"]*`)
	}
}

func (v *vault) modelKnows(text string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.known[text] = true
}

// redact spares a password that the model chose, which may well be a word of the page, such as "admin".
func (v *vault) redact(text string) string { return v.redactParameters(v.redactor(false).Redact(text)) }

func (v *vault) redactAll(text string) string {
	return v.redactParameters(v.redactor(true).Redact(text))
}

func (v *vault) redactParameters(text string) string {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, pattern := range v.parameters {
		text = pattern.ReplaceAllString(text, "${1}[redacted:PASSWORD]")
	}
	return text
}

func (v *vault) redactor(all bool) *secret.Redactor {
	v.mu.Lock()
	defer v.mu.Unlock()
	names := map[string]string{}
	add := func(value, name string) {
		for _, form := range spellings(value) {
			names[form] = name
		}
	}
	for _, values := range v.typed {
		for _, value := range values {
			if all || !v.known[value] {
				add(value, "PASSWORD")
			}
			for end := range value { // a page may log each keystroke
				if all && end >= minPrivate && end <= 128 {
					add(value[:end], "PASSWORD")
				}
			}
		}
	}
	for value, name := range v.named {
		add(value, name)
	}
	return secret.NewRedactor(names)
}

// spellings returns the ways in which a browser writes a value: in text, JSON, a form's query and an address.
func spellings(value string) []string {
	quoted, query := event.JSON(value), url.QueryEscape(value)
	return []string{
		value, string(quoted[1 : len(quoted)-1]), query,
		strings.NewReplacer("%2A", "*", "~", "%7E").Replace(query),
		strings.NewReplacer("+", "%20", "%21", "!", "%27", "'", "%28", "(", "%29", ")", "%2A", "*").Replace(query),
		strings.NewReplacer("+", "%20", "%21", "!", "%28", "(", "%29", ")", "%2A", "*").Replace(query),
		strings.NewReplacer(" ", "%20", `"`, "%22", "'", "%27", "<", "%3C", ">", "%3E").Replace(value),
	}
}

var secretPattern = regexp.MustCompile(`\$\{secret:([^}]*)\}`)

// expandSecrets puts in the secrets that text names, if they were saved for site.
func expandSecrets(cfg *config.Config, text, site string) (string, error) {
	var err error
	text = secretPattern.ReplaceAllStringFunc(text, func(mention string) string {
		name := secretPattern.FindStringSubmatch(mention)[1]
		saved, ok := cfg.Secret(name)
		if !ok {
			err = fmt.Errorf("there is no secret %q; the saved ones are %q. The user can save one with agent-config secret", name, cfg.SecretNames())
		} else if !strings.Contains(site, "://") || !slices.Contains(saved.Sites, config.SiteOf(site)) {
			err = fmt.Errorf("the secret %s was not typed: it was saved for %q, and this field is on %s", name, saved.Sites, site)
		}
		return saved.Value
	})
	return text, err
}
