package browser

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"

	"agentd/lib/event"
	"agentd/lib/store"
)

// cookie has the fields that the protocol both gives and takes.
type cookie struct {
	Name         string  `json:"name"`
	Value        string  `json:"value"`
	Domain       string  `json:"domain"`
	Path         string  `json:"path"`
	Secure       bool    `json:"secure,omitzero"`
	HTTPOnly     bool    `json:"httpOnly,omitzero"`
	SameSite     string  `json:"sameSite,omitzero"`
	Expires      float64 `json:"expires"`
	PartitionKey any     `json:"partitionKey,omitzero"`
}

type cookies map[string]cookie

func indexCookies(list []cookie) cookies {
	index := cookies{}
	for _, c := range list {
		index[fmt.Sprintln(c.Domain, c.Path, c.Name, c.PartitionKey)] = c
	}
	return index
}

// jar keeps a profile's cookies in a file that all its browsers share. Chromium's own store will not
// do: it is written only twice a minute, forgets session cookies, and serves one browser at a time.
type jar struct {
	path string
	mu   sync.Mutex
	// known is what this browser had when it last loaded or saved, so that only its changes are written.
	known cookies
}

func (j *jar) read() (cookies, error) {
	var list []cookie
	data, err := os.ReadFile(j.path)
	if errors.Is(err, fs.ErrNotExist) {
		return cookies{}, nil
	} else if err != nil {
		return nil, err
	} else if json.Unmarshal(data, &list) != nil {
		return nil, fmt.Errorf("%s is damaged; remove it, and sign in again", j.path)
	}
	return indexCookies(list), nil
}

// load gives the browser what other browsers have changed.
func (j *jar) load(ctx context.Context, browser session) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	saved, err := j.read()
	if err != nil {
		return err
	}
	if _, err := os.Stat(j.path); j.known == nil && err == nil {
		if err := browser.call(ctx, "Storage.clearCookies", nil, nil); err != nil {
			return err
		}
	}
	var changes []cookie
	for key, c := range saved {
		if !reflect.DeepEqual(j.known[key], c) {
			changes = append(changes, c)
		}
	}
	for key, c := range j.known {
		if _, kept := saved[key]; !kept {
			c.Expires = 1
			changes = append(changes, c)
		}
	}
	if j.known = saved; len(changes) > 0 && isProtocolError(browser.call(ctx, "Storage.setCookies", params{"cookies": changes}, nil)) {
		for _, c := range changes { // one that it refuses must not cost the rest
			_ = browser.call(ctx, "Storage.setCookies", params{"cookies": []cookie{c}}, nil)
		}
	}
	return nil
}

// save writes what this browser has changed.
func (j *jar) save(ctx context.Context, browser session) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	var reply struct{ Cookies []cookie }
	if err := browser.call(ctx, "Storage.getCookies", nil, &reply); err != nil {
		return err
	}
	now := indexCookies(reply.Cookies)
	if j.known == nil || reflect.DeepEqual(now, j.known) {
		return nil
	}
	return store.WithLock(filepath.Dir(j.path), func() error {
		saved, err := j.read()
		if err != nil {
			return err
		}
		for key, c := range j.known {
			if _, kept := now[key]; !kept && reflect.DeepEqual(saved[key], c) {
				delete(saved, key)
			}
		}
		for key, c := range now {
			if !reflect.DeepEqual(j.known[key], c) {
				saved[key] = c
			}
		}
		if err = store.WriteFile(j.path, event.JSON(slices.Collect(maps.Values(saved))), nil); err == nil {
			j.known = now
		}
		return err
	})
}
