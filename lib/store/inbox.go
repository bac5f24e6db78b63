package store

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/go-json-experiment/json"

	"agentd/lib/event"
)

// MaxMessage is the most text that one message may hold, context included.
const MaxMessage = 4 << 20

// Ask is what a request wants.
type Ask string

// The requests that an inbox holds.
const (
	AskMessage   Ask = "message"
	AskStop      Ask = "stop"
	AskApproval  Ask = "approval"
	AskInput     Ask = "input"
	AskConfigure Ask = "configure"
	AskTakeover  Ask = "takeover"
	AskCancel    Ask = "cancel"
	AskRelease   Ask = "release"
)

// askOfEvent lets a hand-written request use the name of the event that it causes.
var askOfEvent = map[Ask]Ask{
	"":                        AskMessage,
	Ask(event.UserMessage):    AskMessage,
	Ask(event.UserStop):       AskStop,
	Ask(event.ApprovalAnswer): AskApproval,
	Ask(event.SessionConfig):  AskConfigure,
}

// Request is one line of an inbox.
type Request struct {
	ID    string `json:"id,omitzero"`
	Actor string `json:"actor,omitzero"`
	Type  Ask    `json:"type"`
	Call  string `json:"call,omitzero"`
	// Group names the tools whose screen is to be taken over, where Call does not name a terminal.
	Group   string       `json:"group,omitzero"`
	Answer  event.Answer `json:"answer,omitzero"`
	Text    string       `json:"text,omitzero"`
	Context string       `json:"context,omitzero"`
	// Images name blobs that the sender has stored, and Target is the id of the message to cancel.
	Images []string `json:"images,omitempty"`
	Target string   `json:"target,omitzero"`
	// Sealed is typed input that only the attached runner can open.
	Sealed string `json:"sealed,omitzero"`
	event.Setup

	// Invalid says why a line that was read cannot be carried out.
	Invalid error `json:"-"`
}

// Check reports why the request cannot be carried out.
func (r *Request) Check() error {
	switch r.Type {
	case AskMessage:
		if strings.TrimSpace(r.Text) == "" {
			return errors.New(`the message has no "text"`)
		}
		if strings.TrimSpace(r.Text) == "!" {
			return errors.New("a ! needs a command after it")
		}
		if len(r.Text)+len(r.Context) > MaxMessage {
			return fmt.Errorf("the message is over the limit of %d MiB; put it in a file and name that", MaxMessage>>20)
		}
	case AskApproval:
		if r.Call == "" || (r.Answer != event.Allow && r.Answer != event.Always && r.Answer != event.Deny) {
			return errors.New(`an approval needs "call", and an "answer" of allow, always or deny`)
		}
	case AskInput:
		if r.Call == "" || r.Sealed == "" {
			return errors.New(`input needs "call" and "sealed"; type it in the viewer`)
		}
	case AskTakeover:
		if (r.Call == "") == (r.Group == "") {
			return errors.New(`a takeover needs the "call" of a terminal, or a "group" such as browser`)
		}
	case AskCancel:
		if r.Target == "" {
			return errors.New(`a cancel needs the id of a message in "target"`)
		}
	case AskConfigure:
		if len(r.Name) > 200 || (r.Pin != "" && r.Pin != "on" && r.Pin != "off") {
			return errors.New(`a "name" may have 200 bytes, and "pin" must be on or off`)
		}
	case AskStop, AskRelease:
	default:
		return fmt.Errorf(`unknown "type" %q; use message, cancel, stop, approval, configure, takeover or release`, r.Type)
	}
	return nil
}

// Post appends a request to the inbox, wakes agentd, and returns the request's id.
func (s Session) Post(request Request, redactor Redactor) (string, error) {
	if err := request.Check(); err != nil {
		return "", err
	}
	request.ID = cmp.Or(request.ID, NewRequestID())
	line, err := event.AppendLine(nil, &request)
	if err != nil {
		return "", err
	}
	line, _ = redactor.RedactJSON(line)
	if err := appendLine(s.Inbox(), line, request.Type == AskMessage); errors.Is(err, fs.ErrNotExist) {
		return "", ErrRemoved
	} else if err != nil {
		return "", fmt.Errorf("cannot write to the session's inbox: %w", err)
	}
	s.Wake()
	return request.ID, nil
}

// NewRequestID returns an id for a request.
func NewRequestID() string { return "r" + strings.ToLower(rand.Text()[:12]) }

// Wakeup is one line of wake.jsonl.
type Wakeup struct {
	Session string `json:"session"`
}

// WakeFile returns the path of the file that tells agentd which sessions have mail.
func (d Dir) WakeFile() string { return d.Join("wake.jsonl") }

// Wake tells agentd to look at the session. It is only a hint: agentd also sweeps the inboxes.
func (s Session) Wake() {
	_ = appendLine(s.State.WakeFile(), append(event.JSON(Wakeup{s.ID}), '\n'), false)
}

// Mailbox reads a session's inbox.
type Mailbox struct{ tail Tail }

// Mailbox returns a reader that starts at the inbox's first line.
func (s Session) Mailbox() *Mailbox { return &Mailbox{Tail{Path: s.Inbox()}} }

// Read returns the requests that have come since the last call.
func (m *Mailbox) Read() ([]Request, error) {
	var requests []Request
	err := m.tail.Read(func(line Line) error {
		requests = append(requests, parseRequest(line))
		return nil
	})
	return requests, err
}

func parseRequest(line Line) Request {
	var request Request
	if err := json.Unmarshal(line.Data, &request, event.Lenient); err != nil {
		request = Request{Invalid: errors.New(`it is not a JSON object such as {"text":"hello"}`)}
	} else {
		request.Type = cmp.Or(askOfEvent[request.Type], request.Type)
		request.Invalid = request.Check()
	}
	if request.ID == "" {
		// Place and content identify a hand-written line, even in an inbox that was emptied.
		request.ID = fmt.Sprintf("@%d-%s", line.Offset, Sum(line.Data)[:8])
	}
	request.Actor = cmp.Or(request.Actor, "inbox")
	return request
}
