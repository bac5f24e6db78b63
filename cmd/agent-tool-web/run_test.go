package main

import (
	"fmt"
	"image"
	"image/png"
	"net/http"
	"net/http/httptest"
	"testing"

	"agentd/lib/event"
	"agentd/lib/testkit"
)

func TestAnAgentSearchesReadsAndLooks(t *testing.T) {
	const key = "brave-key-0123456789"
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/dot.png":
			_ = png.Encode(w, image.NewGray(image.Rect(0, 0, 3, 2)))
		case r.Header.Get("X-Subscription-Token") == key:
			fmt.Fprintf(w, `{"type":"search","web":{"results":[{"title":"Echo of %s"}]}}`, key)
		default:
			fmt.Fprint(w, "<h1>Hello</h1>")
		}
	}))
	defer site.Close()
	model := testkit.NewModel(t, fmt.Sprintf(`call web_search {"query":"hello"}
call web_fetch {"url":"%s"}
call web_fetch {"url":"%[1]s/dot.png"}

say Done.`, site.URL))
	world := testkit.NewWorld(t, append(model.Env(), "AGENT_BRAVE_URL="+site.URL, "AGENT_TAVILY_URL="+site.URL, "BRAVE_API_KEY="+key)...)
	world.Run("agent-run", "Look it up.")
	results := testkit.Events(world.Last(), event.ToolResult)
	if len(results) != 3 || results[0].Blob+results[1].Blob+results[2].Blob == "" {
		t.Fatalf("got %+v", results)
	}
	for text, want := range map[string]int{"1. Echo of": 1, "# Hello": 1, "3 by 2": 1, key: 0} {
		if found := testkit.FilesHolding(world.Last().Events, text); len(found) != want {
			t.Errorf("%q is in %v", text, found)
		}
	}
}
