// Command extract renews the catalogue from LiteLLM's price table. Run it with go generate ./lib/price.
// An argument names a copy of the table to read in place of the published one.
package main

import (
	"cmp"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"agentd/lib/event"
	"agentd/lib/price"
)

const published = "https://raw.githubusercontent.com/BerriAI/litellm/main/model_prices_and_context_window.json"

var vendors = []string{"openai", "anthropic", "gemini", "deepseek"}

// introductory has the input prices of offers that ended with 2026, when every rate doubled
// (ai.google.dev/gemini-api/docs/pricing). An entry acts only while the table still has that price.
var introductory = map[string]float64{
	"gemini-3.6-flash": 0.75, "gemini-3.7-flash": 0.75, "gemini-3.8-flash": 0.75, "gemini-flash-latest": 0.75,
	"gemini-robotics-er-2-preview": 1, "gemini-robotics-er-2-streaming-preview": 1,
}

func main() {
	if err := renew(os.Args[1:], time.Now().Format(time.DateOnly)); err != nil {
		log.Fatal(err)
	}
}

func read(args []string) ([]byte, error) {
	if len(args) > 0 {
		return os.ReadFile(args[0])
	}
	response, err := http.Get(published)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s", published, response.Status)
	}
	return io.ReadAll(response.Body)
}

func renew(args []string, today string) error {
	data, err := read(args)
	if err != nil {
		return err
	}
	var entries map[string]entry
	if err := json.Unmarshal(data, &entries, event.Lenient); err != nil {
		return err
	}
	files := map[string][]byte{"DATE": []byte(today + "\n")}
	for _, vendor := range vendors {
		if files[vendor+".jsonl"], err = extract(entries, vendor, today); err != nil {
			return err
		}
	}
	for name, content := range files {
		err = cmp.Or(err, os.WriteFile("catalogue/"+name, content, 0o644))
	}
	return err
}

func extract(entries map[string]entry, vendor, today string) (lines []byte, err error) {
	models := map[string]price.Model{}
	for name, e := range entries {
		id := strings.TrimPrefix(name, vendor+"/")
		// Where a model is there twice, the entry with the vendor's prefix is for the vendor's own service.
		if _, twice := entries[vendor+"/"+name]; twice || e["litellm_provider"] != vendor || !e.usable(id) {
			continue
		}
		m, err := e.model(id, today)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		if m.In == introductory[id] {
			m.In, m.Out, m.CachedIn, m.CacheWrite = 2*m.In, 2*m.Out, 2*m.CachedIn, 2*m.CacheWrite
		}
		models[id] = m
	}
	if m := models[price.Default(vendor)]; !m.Priced() || m.Retired {
		return nil, fmt.Errorf("%s is retired or has no price; choose another in price.Default", price.Default(vendor))
	}
	for _, id := range slices.Sorted(maps.Keys(models)) {
		lines = append(append(lines, event.JSON(models[id])...), '\n')
	}
	return lines, nil
}
