package browser

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/go-rod/rod/lib/cdp"

	"agentd/lib/event"
)

var errBrowserGone = errors.New("the browser has ended; the next call starts a new one")

// params are the arguments of a command of the DevTools protocol.
type params map[string]any

// transport carries whole messages.
type transport interface {
	cdp.WebSocketable
	io.Closer
}

// pipe is the transport of --remote-debugging-pipe, where a NUL ends each message.
type pipe struct {
	commands, replies *os.File
	reader            *bufio.Reader
}

func (p *pipe) Send(data []byte) error {
	_, err := p.commands.Write(append(data, 0))
	return err
}

func (p *pipe) Read() ([]byte, error) {
	data, err := p.reader.ReadBytes(0)
	return bytes.TrimSuffix(data, []byte{0}), err
}

func (p *pipe) Close() error { return errors.Join(p.commands.Close(), p.replies.Close()) }

// message is an event from the browser.
type message struct {
	Method  string         `json:"method"`
	Params  jsontext.Value `json:"params"`
	Session string         `json:"sessionId"`
}

// wire is a connection to a browser. It handles each event before it reads on, so whoever gets a
// reply sees the effect of every event that came before it.
type wire struct {
	transport
	client  *cdp.Client
	handle  func(message)
	sending sync.Mutex
	posted  atomic.Int32
	// sessions maps the id of each attached target to its *lifetime.
	sessions sync.Map
	// alive ends when the browser has gone.
	alive context.Context
	lost  context.CancelFunc
}

// lifetime ends when a target has gone. The browser never answers what that was still being asked.
type lifetime struct {
	context.Context
	end context.CancelFunc
}

func (w *wire) attached(id string) {
	ctx, end := context.WithCancel(context.Background())
	w.sessions.Store(id, &lifetime{ctx, end})
}

func (w *wire) detached(id string) {
	if life, ok := w.sessions.LoadAndDelete(id); ok {
		life.(*lifetime).end()
	}
}

func newWire(carrier transport, handle func(message)) *wire {
	w := &wire{transport: carrier, client: cdp.New(), handle: handle}
	w.alive, w.lost = context.WithCancel(context.Background())
	return w
}

func (w *wire) Send(data []byte) error {
	w.sending.Lock()
	defer w.sending.Unlock()
	return w.transport.Send(data)
}

// Read returns the next reply.
func (w *wire) Read() ([]byte, error) {
	for {
		data, err := w.transport.Read()
		if err != nil {
			w.lost()
			return nil, err
		}
		var m message
		if bytes.HasPrefix(data, []byte(`{"id":`)) {
			return data, nil
		} else if decode(data, &m) == nil && m.Method != "" {
			w.handle(m)
		}
	}
}

func decode(data []byte, into any) error {
	return json.Unmarshal(data, into, event.Lenient, json.MatchCaseInsensitiveNames(true))
}

// session addresses one target, or with no id the browser itself.
type session struct {
	wire *wire
	id   string
}

// call sends a command, and decodes its reply into result unless that is nil.
func (s session) call(ctx context.Context, method string, args params, result any) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if life, ok := s.wire.sessions.Load(s.id); ok {
		defer context.AfterFunc(life.(*lifetime), func() { cancel(errLeft) })()
	} else if s.id != "" {
		return errLeft
	}
	if args == nil {
		args = params{}
	}
	data, err := s.wire.client.Call(ctx, s.id, method, args)
	if refusal, ok := errors.AsType[*cdp.Error](err); ok {
		return protocolError(refusal.Message)
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil:
		return errBrowserGone
	case result == nil:
		return nil
	}
	return decode(data, result)
}

// post sends a command whose reply does not matter. Commands are carried out in the order sent.
func (s session) post(method string, args params) {
	const firstID = 1 << 30 // above any of the client's
	request := params{"id": firstID + s.wire.posted.Add(1), "method": method, "params": args}
	if s.id != "" {
		request["sessionId"] = s.id
	}
	_ = s.wire.Send(event.JSON(request)) // the next call reports a broken connection
}

// protocolError is the browser's refusal of a command, most often because its page has gone.
type protocolError string

func (e protocolError) Error() string { return "the browser says: " + string(e) }

func isProtocolError(err error) bool {
	_, ok := errors.AsType[protocolError](err)
	return ok
}
