// Package foreground drives a session from a terminal or a pipeline.
//
// It is a client like the viewer: it writes to the inbox and reads the log. It also runs the session
// itself whenever nobody else does, so it works the same with or without agentd.
package foreground

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"agentd/lib/agent"
	"agentd/lib/config"
	"agentd/lib/console"
	"agentd/lib/event"
	"agentd/lib/secret"
	"agentd/lib/status"
	"agentd/lib/store"
	"agentd/lib/thread"
	"agentd/lib/timeline"
)

const actor = "terminal"

// link is a terminal's hold on one session.
type link struct {
	source  config.Source
	session store.Session
	thread  *thread.Thread
	reader  *store.Reader
	// changed is signalled when there may be more to read, at most once a frame.
	changed chan struct{}
	// served gets the runner's outcome, and is then closed.
	served chan error
	cancel context.CancelFunc
}

// openLink reads the session so far, and starts to run it as soon as nobody else is.
// first is posted only once the lock has been tried, so that agentd does not take the session first.
func openLink(source config.Source, session store.Session, until agent.Until, first ...store.Request) (*link, error) {
	l := &link{source: source, session: session, thread: new(thread.Thread), reader: session.Reader(0), changed: make(chan struct{}, 1), served: make(chan error, 1)}
	// A conversation, or a turn in progress, is read from further back, since its cards are to be drawn.
	if saved, offset := status.Saved(session); until.Request != "" && (!saved.Unsettled() || !session.Attached()) {
		l.thread, l.reader = thread.Resume(saved, nil), session.Reader(offset)
	} else if offset > 0 {
		outline, err := timeline.Open(session)
		if err != nil {
			return nil, err
		}
		l.thread, l.reader = outline.Resume(math.MaxInt64, shownOnResume)
	}
	if err := l.read(nil); err != nil {
		return nil, err
	}
	runner, err := agent.Attach(source, session)
	if err != nil && !errors.Is(err, store.ErrLocked) {
		return nil, err
	}
	err = l.post(first...)
	var ctx context.Context
	ctx, l.cancel = context.WithCancel(context.Background())
	go l.serve(ctx, runner, until)
	go l.watch(ctx)
	if err != nil {
		return nil, errors.Join(err, l.close())
	}
	return l, nil
}

func (l *link) serve(ctx context.Context, runner *agent.Runner, until agent.Until) {
	defer close(l.served)
	for runner == nil {
		select {
		case <-ctx.Done():
			return
		case <-time.After(200 * time.Millisecond):
		}
		var err error
		if runner, err = agent.Attach(l.source, l.session); err != nil && !errors.Is(err, store.ErrLocked) {
			l.served <- err
			return
		}
	}
	l.served <- runner.Serve(ctx, until)
}

func (l *link) watch(ctx context.Context) {
	changed, stop := store.Watch(l.session.Events)
	defer stop()
	for {
		store.Signal(l.changed)
		time.Sleep(console.FrameInterval)
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}

// read folds in the new events. visit, if set, sees each after the fold has.
func (l *link) read(visit func(*event.Event) error) error {
	return l.reader.Read(func(e *event.Event) error {
		l.thread.Apply(e, l.reader.Line.Offset)
		if visit == nil {
			return nil
		}
		return visit(e)
	})
}

func (l *link) post(requests ...store.Request) error { return Post(l.source, l.session, requests...) }

// Post sends requests to a session from the terminal.
func Post(source config.Source, session store.Session, requests ...store.Request) error {
	cfg, err := source.Read()
	for _, request := range requests {
		if request.Actor == "" {
			request.Actor = actor
		}
		if err == nil {
			_, err = session.Post(request, cfg.Redactor())
		}
	}
	return err
}

// close detaches, if this process is the runner, and waits until it has.
func (l *link) close() error {
	l.cancel()
	return <-l.served
}

// question returns the card that waits for approval or an answer, if there is one.
func (l *link) question() *thread.Card {
	if asking := l.thread.Status.Asking; len(asking) > 0 {
		return l.thread.OpenCall(asking[0])
	}
	return l.thread.OpenCall(l.thread.Status.Question)
}

// prompting returns the latest command if it has asked for input. It may ask again until it ends.
func (l *link) prompting() *thread.Card {
	for _, card := range slices.Backward(l.thread.Cards) {
		if card.Prompted && card.Live() {
			return card
		} else if card.Kind == thread.Terminal || card.Kind == thread.User {
			break
		}
	}
	return nil
}

// typeInto sends keys to a command, sealed, since they may be a password.
func (l *link) typeInto(card *thread.Card, keys string) error {
	sealed, err := secret.Seal(l.thread.Status.SealKey, keys)
	if err != nil {
		return err
	}
	return l.post(store.Request{Type: store.AskInput, Call: card.Call, Sealed: sealed})
}

func questionPrompt(card *thread.Card) string {
	if card.Kind == thread.Question {
		return "Answer: "
	}
	if rules := card.Approval.Rules; len(rules) > 0 {
		return "Allow? [y]es, [n]o, [a]lways allow " + strings.Join(rules, ", ") + ": "
	}
	return "Allow? [y]es, [n]o: "
}

// answerOf reads a typed answer. Anything unclear is a no, and is passed on as the reason.
func answerOf(call string, kind thread.Kind, typed string) store.Request {
	if kind == thread.Question {
		return store.Request{Type: store.AskMessage, Text: cmp.Or(strings.TrimSpace(typed), "No answer. Use your own judgement.")}
	}
	request := store.Request{Type: store.AskApproval, Call: call, Answer: event.Deny}
	switch typed = strings.TrimSpace(typed); strings.ToLower(typed) {
	case "y", "yes":
		request.Answer = event.Allow
	case "a", "always":
		request.Answer = event.Always
	case "", "n", "no":
	default:
		request.Text = "The user said: " + typed
	}
	return request
}

func writeLine(out io.Writer, line []byte) error {
	_, err := out.Write(append(line[:len(line):len(line)], '\n'))
	return err
}
