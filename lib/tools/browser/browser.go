package browser

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"agentd/lib/config"
	"agentd/lib/store"
)

// browser is one running Chromium, as its events have described it.
type browser struct {
	session
	profile *profile
	// attached says that it is a person's own, in which only the tabs opened from here are touched.
	attached bool
	state    store.Dir
	vault    *vault
	camera   *camera
	// saveSoon has the cookies saved, off the path of a call.
	saveSoon chan struct{}

	// These belong to the call in progress.
	refs    *refs
	guarded bool

	mu sync.Mutex
	// changed is closed and replaced at every event.
	changed   chan struct{}
	tabs      []*tab
	current   *tab
	tabsMade  int
	ours      map[string]bool
	bySession map[string]*tab
	downloads map[string]*download
	// notes are things that happened, which the next result tells.
	notes []string
	// acting is nil between calls.
	acting *action
}

// tab is a page with its frames. Its fields are under the browser's lock.
type tab struct {
	session
	number int
	// target is also the id of its main frame.
	target     string
	url, title string
	opener     *tab
	documents  map[string]*document
	// pageWorlds numbers the world of each frame's own scripts.
	pageWorlds map[string]int
	// loads holds the frames that are on their way to a new document.
	loads              map[string]*load
	requests           map[string]*request
	status             int
	dialog             *dialog
	chooser            *chooser
	console            []string
	errors, errorsTold int
	// seen is the outline that the next change is measured against.
	seen *outline
}

func start(ctx context.Context, cfg *config.Config, vault *vault, refs *refs, flags ...string) (*browser, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	profile, err := openProfile(cfg)
	if err != nil {
		return nil, err
	}
	b := &browser{
		profile: profile, state: cfg.Dir, vault: vault, refs: refs, saveSoon: make(chan struct{}, 1), changed: make(chan struct{}),
		ours: map[string]bool{}, bySession: map[string]*tab{}, downloads: map[string]*download{},
	}
	b.camera = newCamera(b)
	var carrier transport
	var child *process
	if where := cfg.Get(config.BrowserAttach); where != "" {
		b.attached = true
		carrier, err = attach(ctx, where)
	} else if child, err = launch(cfg, profile, flags...); err == nil {
		carrier = child
		defer context.AfterFunc(child.refused, cancel)()
	}
	if err != nil {
		profile.close()
		return nil, err
	}
	b.wire = newWire(carrier, b.handle)
	b.wire.client.Start(b.wire)
	if err = b.call(ctx, "Target.setAutoAttach", autoAttach(params{"type": "page"}), nil); err != nil && child != nil {
		err = child.explain(profile)
	}
	if err == nil {
		err = b.prepare(ctx)
	}
	if err != nil {
		b.wire.Close()
		profile.close()
		return nil, err
	}
	return b, nil
}

func autoAttach(filter params) params {
	return params{"autoAttach": true, "waitForDebuggerOnStart": true, "flatten": true, "filter": []params{filter}}
}

func (b *browser) prepare(ctx context.Context) error {
	b.post("Target.setDiscoverTargets", params{"discover": true, "filter": []params{{"type": "page"}}})
	if b.attached {
		b.post("Browser.setDownloadBehavior", params{"behavior": "default", "eventsEnabled": true})
		return nil
	}
	b.post("Browser.setDownloadBehavior", params{"behavior": "allowAndName", "eventsEnabled": true, "downloadPath": b.profile.scratch})
	if b.profile.jar == nil {
		return nil
	}
	go b.keepCookies()
	return b.profile.jar.load(ctx, b.session)
}

// keepCookies saves after each action, and now and then for pages that renew a login by themselves.
func (b *browser) keepCookies() {
	for {
		select {
		case <-b.wire.alive.Done():
			return
		case <-b.saveSoon:
		case <-time.After(15 * time.Second):
		}
		if err := b.profile.jar.save(b.wire.alive, b.session); err != nil && b.wire.alive.Err() == nil {
			b.update(func() { b.note("The profile's logins could not be saved: %v.", err) })
		}
	}
}

func (b *browser) close() {
	b.camera.catchUp(b.wire.alive)
	ctx, cancel := context.WithTimeout(context.Background(), 500*time.Millisecond)
	defer cancel()
	if b.profile.jar != nil {
		if err := b.profile.jar.save(ctx, b.session); err != nil && b.wire.alive.Err() == nil {
			fmt.Fprintln(os.Stderr, "the profile's logins could not be saved:", err)
		}
	}
	if b.attached {
		for _, t := range get(b, func() []*tab { return slices.Clone(b.tabs) }) {
			_ = b.call(ctx, "Target.closeTarget", params{"targetId": t.target}, nil) // it may be closed already
		}
	}
	b.wire.Close()
	b.profile.close()
}

// update changes the browser's state, and wakes whoever awaits a change.
func (b *browser) update(change func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change()
	close(b.changed)
	b.changed = make(chan struct{})
}

// get reads the browser's state.
func get[T any](b *browser, read func() T) T {
	b.mu.Lock()
	defer b.mu.Unlock()
	return read()
}

// await reports whether condition, which runs under the lock, came true in time.
func (b *browser) await(ctx context.Context, patience time.Duration, condition func() bool) bool {
	for deadline := time.Now().Add(patience); ; {
		b.mu.Lock()
		met, changed := condition(), b.changed
		b.mu.Unlock()
		if met || ctx.Err() != nil || time.Now().After(deadline) {
			return met
		}
		select {
		case <-changed:
		case <-ctx.Done():
		case <-time.After(25 * time.Millisecond): // some conditions come true with time alone
		}
	}
}

// note needs the lock.
func (b *browser) note(format string, args ...any) {
	const most = 12
	if text := clip(fmt.Sprintf(format, args...), 1000); len(b.notes) < most && !slices.Contains(b.notes, text) {
		b.notes = append(b.notes, text)
	}
}

func (b *browser) front() *tab { return get(b, func() *tab { return b.current }) }

// tabOf needs the lock.
func (b *browser) tabOf(target string) *tab {
	for _, t := range b.tabs {
		if t.target == target {
			return t
		}
	}
	return nil
}

func (b *browser) openTab(ctx context.Context) (*tab, error) {
	var made struct{ TargetID string }
	// A window each, since only the front tab of a window is sure to be drawn.
	if err := b.call(ctx, "Target.createTarget", params{"url": "about:blank", "newWindow": !b.attached}, &made); err != nil {
		return nil, err
	}
	if b.attached {
		b.update(func() { b.ours[made.TargetID] = true })
		b.post("Target.attachToTarget", params{"targetId": made.TargetID, "flatten": true})
	}
	var t *tab
	if !b.await(ctx, 10*time.Second, func() bool { t = b.tabOf(made.TargetID); return t != nil }) {
		return nil, errors.New("the browser did not open a tab")
	}
	b.update(func() { b.current = t })
	// A navigation that overtook the tab's setup would go unseen, and can crash it.
	return t, t.call(ctx, "Page.getFrameTree", nil, nil)
}

// downloadOf is where the browser writes a download until it is whole.
func (b *browser) downloadOf(id string) string { return filepath.Join(b.profile.scratch, id) }
