package price

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"

	"agentd/lib/event"
	"agentd/lib/store"
)

//go:generate go run ./extract

//go:embed catalogue/*.jsonl
var catalogueFiles embed.FS

//go:embed catalogue/DATE
var catalogueDate string

// Date returns the day on which the catalogue was made.
func Date() string { return strings.TrimSpace(catalogueDate) }

type table map[string]Model

// parseTable skips a damaged line, whose model is then unknown.
func parseTable(data []byte) (table, error) {
	models := table{}
	for line := range bytes.Lines(data) {
		var m Model
		if json.Unmarshal(line, &m) == nil && m.ID != "" {
			models[m.ID] = m
		}
	}
	return models, nil
}

var catalogues sync.Map

func catalogue(provider string) table {
	if models, ok := catalogues.Load(provider); ok {
		return models.(table)
	}
	data, _ := catalogueFiles.ReadFile("catalogue/" + provider + ".jsonl") // only vendors have one
	models, _ := parseTable(data)
	catalogues.Store(provider, models)
	return models
}

func rememberedPath(dir store.Dir, provider string) string {
	return dir.Join("models", provider+".jsonl")
}

func remembered(dir store.Dir, provider string) table {
	models, _ := readCached(rememberedPath(dir, provider), parseTable) // the next refresh replaces it
	return models
}

// Remember keeps what a provider's server listed, in place of its last list. A price of zero counts
// only with Free set.
func Remember(dir store.Dir, provider string, models []Model) error {
	var lines []byte
	err := os.MkdirAll(dir.Join("models"), store.FolderMode)
	for _, m := range models {
		if m.ID = canonical(provider, m.ID); err == nil {
			lines, err = event.AppendLine(lines, m)
		}
	}
	if err == nil {
		err = store.WriteFile(rememberedPath(dir, provider), lines, nil)
	}
	if err != nil {
		return fmt.Errorf("cannot save the list of models: %w", err)
	}
	return nil
}

type parsedFile struct {
	info  fs.FileInfo
	value any
	err   error
}

var parsedFiles sync.Map

// readCached parses a file again only when it has changed. A missing one is the zero value.
func readCached[T any](path string, parse func([]byte) (T, error)) (value T, err error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return value, nil
	} else if err != nil {
		return value, err
	}
	if entry, ok := parsedFiles.Load(path); ok {
		if was := entry.(parsedFile); os.SameFile(was.info, info) && was.info.Size() == info.Size() && was.info.ModTime().Equal(info.ModTime()) {
			return was.value.(T), was.err
		}
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return value, err
	}
	value, err = parse(data)
	parsedFiles.Store(path, parsedFile{info, value, err})
	return value, err
}
