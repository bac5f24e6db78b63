package browser

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// load is a frame's way to a new document.
type load struct {
	began  time.Time
	parsed bool
	// started is false while the page has only asked for it, which may come to nothing.
	started bool
}

type dialog struct {
	session
	kind, message, suggestion string
}

// chooser is a file dialog that the page has asked for.
type chooser struct {
	session
	node int
}

// details has the fields of every event that is followed here.
type details struct {
	SessionID, TargetID, FrameID, RequestID, LoaderID        string
	Type, URL, Name, Payload, Reason, Disposition, ErrorText string
	Message, DefaultPrompt, GUID, SuggestedFilename, State   string
	FilePath                                                 string
	Canceled                                                 bool
	BackendNodeID, ExecutionContextID                        int
	TargetInfo                                               struct{ TargetID, Type, URL, Title, OpenerID, Subtype string }
	Frame                                                    struct{ ID, URL, URLFragment, UnreachableURL string }
	Request                                                  struct{ URL, Method string }
	Response                                                 struct {
		Status   int
		MimeType string
	}
	Context struct {
		ID      int
		Name    string
		AuxData struct {
			FrameID   string
			IsDefault bool
		}
	}
	Args             []remoteObject
	ExceptionDetails *exception
	Data             jsontext.Value
}

func (b *browser) handle(m message) {
	from := session{b.wire, m.Session}
	if m.Method == "Page.screencastFrame" {
		b.camera.receive(from, m.Params)
		return
	}
	var e details
	if strings.HasSuffix(m.Method, "ExtraInfo") || decode(m.Params, &e) != nil {
		return
	}
	b.update(func() {
		t := b.bySession[m.Session]
		switch domain, name, _ := strings.Cut(m.Method, "."); {
		case domain == "Target":
			b.onTarget(name, t, from, &e)
		case domain == "Browser":
			b.onDownload(name, &e)
		case domain == "Fetch":
			b.onFileRequest(from, &e)
		case t == nil:
		case domain == "Page":
			b.onLoading(name, t, &e)
			b.onPrompt(name, t, from, &e)
		case domain == "Runtime":
			b.onRuntime(name, t, from, &e)
		case domain == "Network":
			b.onNetwork(name, t, &e)
		case m.Method == "Input.dragIntercepted" && b.acting != nil:
			b.acting.dragged = e.Data.Clone()
		case m.Method == "Inspector.targetCrashed" && from == t.session:
			b.note("Tab %d crashed, and was closed.", t.number)
			b.post("Target.closeTarget", params{"targetId": t.target})
			if b.acting != nil && b.current == t {
				b.acting.interrupt(errCrashed)
			}
			b.wire.detached(t.id)
			b.forget(t)
		}
	})
}

func (b *browser) onTarget(name string, parent *tab, from session, e *details) {
	info := e.TargetInfo
	switch name {
	case "attachedToTarget":
		s, opener := session{b.wire, e.SessionID}, b.tabOf(info.OpenerID)
		b.wire.attached(s.id)
		theirs := b.attached && opener == nil && !b.ours[info.TargetID]
		if parent != nil && info.Type == "iframe" {
			b.bySession[s.id] = parent
			watch(s)
		} else if info.Type == "page" && info.Subtype == "" && !theirs && b.tabOf(info.TargetID) == nil {
			b.addTab(&tab{session: s, target: info.TargetID, url: info.URL, opener: opener})
		} else {
			go func() {
				_ = s.call(b.wire.alive, "Runtime.runIfWaitingForDebugger", nil, nil) // it may have ended
				from.post("Target.detachFromTarget", params{"sessionId": s.id})
			}()
			return
		}
		s.post("Runtime.runIfWaitingForDebugger", nil)
	case "detachedFromTarget":
		t := b.bySession[e.SessionID]
		delete(b.bySession, e.SessionID)
		b.wire.detached(e.SessionID)
		if t != nil && t.id == e.SessionID {
			b.forget(t)
		} else if t != nil {
			t.dropDocuments(func(d *document) bool { return d.id == e.SessionID })
		}
	case "targetInfoChanged":
		if t := b.tabOf(info.TargetID); t != nil && !strings.Contains(info.URL, info.Title) { // with no title yet, it gives the address
			t.title = info.Title
		}
	}
}

func (b *browser) addTab(t *tab) {
	b.tabsMade++
	t.number, t.documents, t.loads, t.requests = b.tabsMade, map[string]*document{}, map[string]*load{}, map[string]*request{}
	b.tabs, b.bySession[t.id], t.pageWorlds = append(b.tabs, t), t, map[string]int{}
	t.post("Emulation.setDeviceMetricsOverride", params{"width": viewWidth, "height": viewHeight, "deviceScaleFactor": 1, "mobile": false})
	t.post("Emulation.setFocusEmulationEnabled", params{"enabled": true})
	watch(t.session)
	if a := b.acting; a != nil && (t.opener != nil || a.popups > 0) {
		if a.popups--; a.popupURL != "" && a.popupURL != "about:blank" {
			t.loads[t.target] = &load{began: time.Now()}
		}
		t.opener, b.current = cmp.Or(t.opener, b.current), t
		b.note("That opened tab %d, which is now the current tab.", t.number)
	} else if t.opener != nil {
		b.note("The page opened tab %d; browser_tabs switches to it.", t.number)
	}
}

// watch sets up a page, or a frame in a process of its own, before any of its scripts run.
func watch(s session) {
	s.post("Page.enable", nil)
	s.post("Runtime.enable", nil)
	s.post("Network.enable", params{"maxTotalBufferSize": 0, "maxResourceBufferSize": 0, "maxPostDataSize": 1})
	s.post("Runtime.addBinding", params{"name": "agentdReport", "executionContextName": worldName})
	s.post("Page.addScriptToEvaluateOnNewDocument", params{"source": library(), "worldName": worldName, "runImmediately": true})
	s.post("Page.addScriptToEvaluateOnNewDocument", params{"source": script("timers"), "runImmediately": true})
	s.post("Page.setInterceptFileChooserDialog", params{"enabled": true})
	// Workers too: one that a filter left out would be paused all the same, for good.
	s.post("Target.setAutoAttach", autoAttach(params{}))
}

func (b *browser) forget(t *tab) {
	b.tabs = slices.DeleteFunc(b.tabs, func(other *tab) bool { return other == t })
	t.dropDocuments(func(*document) bool { return true })
	if b.current != t {
		return
	}
	if b.current = nil; slices.Contains(b.tabs, t.opener) {
		b.current = t.opener
	} else if len(b.tabs) > 0 {
		b.current = b.tabs[len(b.tabs)-1]
	}
	if b.current != nil {
		b.note("Tab %d has closed; the current tab is %d.", t.number, b.current.number)
	}
}

func (t *tab) dropDocuments(gone func(*document) bool) {
	for frame, d := range t.documents {
		if gone(d) {
			d.leave()
			delete(t.documents, frame)
		}
	}
}

func (b *browser) onLoading(name string, t *tab, e *details) {
	switch name {
	case "frameRequestedNavigation":
		if e.Disposition == "currentTab" {
			t.loads[e.FrameID] = &load{began: time.Now()}
		} else if b.acting != nil && e.Disposition != "download" {
			b.acting.popups, b.acting.popupURL = max(b.acting.popups, 1), e.URL
		}
	case "windowOpen":
		if b.acting != nil {
			b.acting.popups, b.acting.popupURL = max(b.acting.popups, 0)+1, e.URL
		}
	case "frameStartedLoading", "frameStartedNavigating":
		t.loads[e.FrameID] = &load{began: time.Now(), started: true}
	case "frameStoppedLoading":
		delete(t.loads, e.FrameID)
	case "frameDetached":
		if e.Reason != "swap" {
			delete(t.loads, e.FrameID)
		}
	case "frameNavigated":
		if e.Frame.ID == t.target {
			t.url = cmp.Or(e.Frame.UnreachableURL, e.Frame.URL+e.Frame.URLFragment)
			t.loads, t.chooser, t.title = map[string]*load{t.target: {began: time.Now(), started: true}}, nil, ""
			clear(t.requests)
		}
	case "navigatedWithinDocument":
		if e.FrameID == t.target {
			t.url = e.URL
		}
		if l := t.loads[e.FrameID]; l != nil {
			l.parsed = true
		}
	}
}

func (b *browser) onPrompt(name string, t *tab, from session, e *details) {
	switch name {
	case "domContentEventFired":
		if l := t.loads[t.target]; l != nil && from == t.session {
			l.parsed = true
		}
	case "javascriptDialogOpening":
		if e.Type == "alert" || e.Type == "beforeunload" {
			from.post("Page.handleJavaScriptDialog", params{"accept": true})
			if e.Type == "alert" {
				b.note("The page showed an alert, which was accepted: %q", e.Message)
			} else {
				b.note("The page warned of unsaved changes, and was left anyway.")
			}
			return
		}
		// It stops every tab in its process, so it has to be dealt with first.
		t.dialog, b.current = &dialog{from, e.Type, e.Message, e.DefaultPrompt}, t
		if b.acting != nil {
			b.acting.interrupt(errDialog)
		}
	case "javascriptDialogClosed":
		t.dialog = nil
	case "fileChooserOpened":
		t.chooser = &chooser{from, e.BackendNodeID}
		if b.acting == nil || !b.acting.uploading {
			b.note("The page asks for a file; give it one with browser_upload.")
		}
	}
}

func (b *browser) onRuntime(name string, t *tab, from session, e *details) {
	switch name {
	case "executionContextCreated":
		if frame := e.Context.AuxData.FrameID; e.Context.Name == worldName {
			t.dropDocuments(func(d *document) bool { return d.frame == frame })
			t.documents[frame] = newDocument(t, from, frame, e.Context.ID)
		} else if e.Context.AuxData.IsDefault {
			t.pageWorlds[frame] = e.Context.ID
		}
	case "executionContextDestroyed":
		t.dropDocuments(func(d *document) bool { return d.session == from && d.world == e.ExecutionContextID })
	case "executionContextsCleared":
		t.dropDocuments(func(d *document) bool { return d.session == from })
	case "bindingCalled":
		if kind, text, _ := strings.Cut(e.Payload, " "); kind == "private" {
			field, value, _ := strings.Cut(text, " ")
			b.vault.learn(field, value)
		} else if kind == "parameter" {
			b.vault.learnParameter(text)
		} else if d := t.documents[t.target]; kind == "title" && d != nil && d.session == from && d.world == e.ExecutionContextID {
			t.title = text
		} else if kind == "click" && b.acting != nil {
			b.acting.click = text
		}
	case "consoleAPICalled":
		b.logConsole(t, e)
	case "exceptionThrown":
		t.log(true, "uncaught "+e.ExceptionDetails.Error())
	}
}
