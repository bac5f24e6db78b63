// Package token keeps the viewer's named tokens. Only their hashes are stored, so each is seen once.
package token

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"agentd/lib/event"
	"agentd/lib/store"
)

const file = "tokens.json"

// Scope is what a token allows.
type Scope string

const (
	// ReadOnly watches.
	ReadOnly Scope = "read-only"
	// Ops also drives sessions.
	Ops Scope = "ops"
	// Admin also changes settings, secrets and tokens.
	Admin Scope = "admin"
)

// Scopes lists them from narrowest to widest.
var Scopes = []Scope{ReadOnly, Ops, Admin}

// Token is what may be shown of a token at any time.
type Token struct {
	Name    string     `json:"name"`
	Scope   Scope      `json:"scope"`
	Created event.Time `json:"created"`
}

type stored struct {
	Token
	// Sum is the hash of the proof, so the file gives neither a token nor a cookie away.
	Sum string `json:"sum"`
}

// Refusal is an error in what was asked, as against one in reading or writing.
type Refusal string

func (r Refusal) Error() string { return string(r) }

var validName = regexp.MustCompile(`^[\pL\pN][\pL\pN\pM '’._@-]{0,39}$`)

// List returns the tokens, oldest first.
func List(dir store.Dir) ([]Token, error) {
	all, err := read(dir)
	tokens := make([]Token, len(all))
	for i := range all {
		tokens[i] = all[i].Token
	}
	return tokens, err
}

// Create makes a token and returns its secret, which cannot be had again.
func Create(dir store.Dir, name string, scope Scope) (secret string, err error) {
	if name = strings.TrimSpace(name); !validName.MatchString(name) {
		return "", Refusal("a token needs a name of up to 40 letters, digits, spaces, dots and dashes, such as phone")
	}
	if !slices.Contains(Scopes, scope) {
		return "", Refusal(fmt.Sprintf("the scope must be read-only, ops or admin, not %q", scope))
	}
	secret = rand.Text()
	return secret, change(dir, func(all []stored) ([]stored, error) {
		if index(all, name) >= 0 {
			return nil, Refusal(fmt.Sprintf("there is a token named %q already; revoke it, or choose another name", name))
		}
		return append(all, stored{Token{name, scope, event.Now()}, store.Sum([]byte(Proof(secret)))}), nil
	})
}

// Revoke removes a token. A running viewer closes its connections within a second.
func Revoke(dir store.Dir, name string) error {
	return change(dir, func(all []stored) ([]stored, error) {
		i := index(all, strings.TrimSpace(name))
		if i < 0 {
			return nil, Refusal(fmt.Sprintf("there is no token named %q; agent-config token list shows them", name))
		}
		return slices.Delete(all, i, i+1), nil
	})
}

// Proof derives what a browser keeps in its cookie, in place of the secret.
func Proof(secret string) string { return store.Sum([]byte("proof " + secret)) }

// ScopeOf returns what the token behind a proof allows, or "" if there is no such token.
func ScopeOf(dir store.Dir, proof string) (Scope, error) {
	all, err := read(dir)
	sum := store.Sum([]byte(proof)) // the time taken to compare hashes tells nothing of use
	if i := slices.IndexFunc(all, func(s stored) bool { return s.Sum == sum }); i >= 0 {
		return all[i].Scope, nil
	}
	return "", err
}

func index(all []stored, name string) int {
	return slices.IndexFunc(all, func(s stored) bool { return strings.EqualFold(s.Name, name) })
}

func read(dir store.Dir) (all []stored, err error) {
	data, err := os.ReadFile(dir.Join(file))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if json.Unmarshal(store.TrimLine(data), &all, event.Lenient) != nil {
		return nil, fmt.Errorf("%s is damaged; mend it, or remove it to revoke every named token", dir.Join(file))
	}
	return all, nil
}

func change(dir store.Dir, edit func([]stored) ([]stored, error)) error {
	if err := dir.Prepare(); err != nil {
		return err
	}
	return store.WithLock(string(dir), func() error {
		all, err := read(dir)
		if err != nil {
			return err
		}
		if all, err = edit(all); err != nil {
			return err
		}
		data, err := json.Marshal(all, jsontext.WithIndent("  "))
		if err != nil {
			return err
		}
		return store.WriteFile(dir.Join(file), append(data, '\n'), nil)
	})
}
