package view

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-rod/rod/lib/proto"

	"agentd/lib/page"
	"agentd/lib/testkit"
	"agentd/lib/testkit/chromium"
)

const cachedPaths = `Promise.all((await caches.keys()).map(async name => (await (await caches.open(name)).keys()).map(r => new URL(r.url).pathname)))`

func TestTheViewerIsASmallAppThatKeepsNothingPrivate(t *testing.T) {
	s := newScoped(t)
	s.world.Run("agent-run", "!seq 2000")
	target, _ := url.Parse(s.origin)
	// The proxy stands for a later release, with another version and another style, and for a viewer that has stopped.
	var upgraded, stopped atomic.Bool
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ModifyResponse = func(r *http.Response) error {
		if upgraded.Load() && r.StatusCode == http.StatusOK {
			body, _ := io.ReadAll(r.Body)
			body = []byte(strings.NewReplacer(page.Version(), "later", "#upgrade {", ":root { --release: later } #upgrade {").Replace(string(body)))
			r.Body = io.NopCloser(bytes.NewReader(body))
			r.Header.Del("Content-Length")
			r.Header.Set("Agent-Version", "later")
		}
		return nil
	}
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if stopped.Load() {
			http.Error(w, "bad gateway", http.StatusBadGateway)
			return
		}
		if upgraded.Load() {
			r.Header.Del("Accept-Encoding")
			r.Header.Del("If-None-Match")
		}
		proxy.ServeHTTP(w, r)
	}))
	defer front.Close()

	tab := chromium.Launch(t).Open(front.URL+"/s/"+s.world.Last().ID+"?token="+s.secrets[opsScope], 390, 800)
	reload := func() {
		tab.Value(`window.old = true`)
		testkit.Must(t, proto.PageReload{}.Call(tab))
		tab.Await(`!window.old && document.readyState == "complete"`)
	}
	tab.Await(`navigator.serviceWorker.controller`)
	size, _ := strconv.Atoi(tab.Value(`performance.getEntries().reduce((sum, entry) => sum + (entry.transferSize ?? 0), 0)`))
	if t.Logf("the first load is %d bytes", size); size < 10_000 || size > 100_000 {
		t.Errorf("the first load is %d bytes", size)
	}
	manifest, err := proto.PageGetAppManifest{}.Call(tab)
	testkit.Must(t, err)
	installable, err := proto.PageGetInstallabilityErrors{}.Call(tab)
	testkit.Must(t, err)
	if !strings.Contains(manifest.Data, "standalone") || len(manifest.Errors) > 0 {
		t.Errorf("the manifest is %+v", manifest)
	}
	for _, obstacle := range installable.InstallabilityErrors {
		t.Errorf("it cannot be installed: %s", obstacle.ErrorID)
	}

	reload()
	tab.Value(`fetch("/api/sessions")`)
	tab.Await(`String(await ` + cachedPaths + `).includes("/static/app.css")`)
	for path := range strings.SplitSeq(tab.Value(cachedPaths), ",") {
		if path != "/offline" && !strings.HasPrefix(path, "/static/") {
			t.Errorf("%s is cached", path)
		}
	}

	if tab.Value(`document.querySelector("#upgrade")`) != "null" {
		t.Error("a reload is offered too soon")
	}
	upgraded.Store(true)
	tab.Value(`document.dispatchEvent(new Event("visibilitychange"))`)
	tab.Click("#upgrade button")
	tab.Await(`document.querySelector("meta[name=version]").content == "later" && document.readyState == "complete"`)
	if style := tab.Value(`getComputedStyle(document.body).getPropertyValue("--release")`); style != "later" {
		t.Error("the new page has the old style")
	}
	tab.Await(`navigator.serviceWorker.controller.scriptURL.endsWith("later")`)

	stopped.Store(true)
	reload()
	tab.AwaitText("h1", "Cannot reach agentd")
	stopped.Store(false)
	tab.Click("a")
	tab.AwaitText("main", "seq 2000")
	front.Close()
	reload()
	tab.AwaitText("h1", "Cannot reach agentd")
	if errors := tab.Errors(); len(errors) > 0 {
		t.Errorf("the page reports %q", errors)
	}
}
