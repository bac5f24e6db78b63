package model

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"agentd/lib/event"
	"agentd/lib/plain"
	"agentd/lib/secret"
)

const (
	// maxDelay is the longest wait that a server can ask for without ending the turn.
	maxDelay     = 5 * time.Minute
	firstBackoff = 500 * time.Millisecond
	maxBackoff   = 30 * time.Second
	// statusOverloaded is Anthropic's.
	statusOverloaded = 529
)

// Kind sorts the failures that call for something particular.
type Kind int

// The kinds of failure.
const (
	Other Kind = iota
	BadKey
	WrongAddress
	Unreachable
	Overflow
	NoImages
	Empty
)

var nextSteps = map[Kind]string{
	BadKey:       "Save the right key with agent-config key, or in the viewer's model settings",
	WrongAddress: "Check the model's name, and the address, which usually ends in /v1",
	Unreachable:  "Check that the server is running, and its address",
	Overflow:     "Start a new session, or give the model a larger context window",
}

// Failure is a request that did not give a reply.
type Failure struct {
	Kind    Kind
	Message string
	// Retry says that trying again may help, and After is how long the server asked us to wait first.
	Retry bool
	After time.Duration
	// Limited says that the provider is rate-limited, overloaded or out of credit, so another might do.
	Limited bool

	status int
}

func (f *Failure) Error() string {
	if step := nextSteps[f.Kind]; step != "" {
		return strings.TrimRight(f.Message, ". ") + ". " + step
	}
	return f.Message
}

// Delay returns how long to wait before the next try, after so many have failed.
func (f *Failure) Delay(failed int) time.Duration {
	backoff := min(firstBackoff<<min(failed-1, 10), maxBackoff)
	return cmp.Or(f.After, backoff+rand.N(backoff/4))
}

// explain turns any error into a Failure that does not hold the key.
func (e Endpoint) explain(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	failure, ok := errors.AsType[*Failure](err)
	if network, isNetwork := errors.AsType[*url.Error](err); !ok && isNetwork {
		_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
		failure = &Failure{Kind: Unreachable, Retry: !untrusted && !errors.Is(err, http.ErrSchemeMismatch), Message: fmt.Sprintf("cannot reach %s: %v", e.BaseURL, network.Err)}
	} else if !ok {
		failure = &Failure{Kind: WrongAddress, Message: err.Error()}
	}
	if failure.Kind == BadKey && e.Key == "" {
		failure.Message += " (no key is set for " + e.BaseURL + ")"
	}
	if !secret.IsStandIn(e.Key) {
		failure.Message = secret.NewRedactor(map[string]string{e.Key: "API_KEY"}).Redact(failure.Message)
	}
	return failure
}

var (
	retryDelay = regexp.MustCompile(`(?:"retryDelay"\s*:\s*"|try again in )((?:[0-9.]+(?:ms|h|m|s))+)`)
	outOfMoney = regexp.MustCompile(`insufficient_quota|billing_hard_limit|credit balance is too low|"quotaId"\s*:\s*"[^"]*PerDay`)
	wrongKey   = regexp.MustCompile(`(?i)invalid_api_key|api key not valid|API_KEY_INVALID`)
	namesKey   = regexp.MustCompile(`(?i)key|token|auth`)
	overflows  = regexp.MustCompile(`(?i)context.length|context (window|size|limit)|prompt (is )?too long|maximum prompt length|input token count|reduce the length`)
	noImages   = regexp.MustCompile(`(?i)image|multimodal|vision`)
)

// refusal reads an error response.
func refusal(status int, header http.Header, body []byte) *Failure {
	f := &Failure{status: status, Message: fmt.Sprintf("the server answered %d", status), After: delayAsked(header, body)}
	if said := cmp.Or(header.Get("Location"), messageIn(body)); said != "" {
		f.Message += ": " + said
	}
	switch {
	case status == http.StatusUnauthorized, status == http.StatusForbidden && namesKey.Match(body), wrongKey.Match(body):
		f.Kind = BadKey
	case status == http.StatusPaymentRequired, outOfMoney.Match(body):
		f.Limited = true
	case status == http.StatusTooManyRequests, status == statusOverloaded:
		f.Retry, f.Limited = true, true
	case status == http.StatusRequestEntityTooLarge, overflows.Match(body):
		f.Kind = Overflow
	case status == http.StatusNotFound && !noImages.Match(body), status == http.StatusMethodNotAllowed, status < http.StatusBadRequest:
		f.Kind = WrongAddress
	default:
		f.Retry = status == http.StatusRequestTimeout || status == http.StatusConflict || (status >= 500 && status != http.StatusNotImplemented)
		f.Limited = status == http.StatusServiceUnavailable
		if noImages.MatchString(messageIn(body)) {
			f.Kind = NoImages
		}
	}
	f.Retry = f.Retry && header.Get("X-Should-Retry") != "false"
	if f.Retry && f.After > maxDelay {
		f.Retry, f.Message = false, fmt.Sprintf("%s (it asks for a wait of %s; send a message to go on after that)", f.Message, f.After.Round(time.Second))
	}
	return f
}

// streamError reads an error that came after a 200. Without a status of its own it is worth a retry.
func streamError(data []byte) *Failure {
	inner := event.Field[jsontext.Value](data, "error")
	status := cmp.Or(event.Field[int](inner, "code"), event.Field[int](data, "code"),
		statusOfName[event.Field[string](inner, "code")], statusOfName[event.Field[string](data, "code")], statusOfName[event.Field[string](inner, "type")])
	if status < 400 || status > 599 {
		status = http.StatusInternalServerError
	}
	f := refusal(status, nil, data)
	f.Message = strings.Replace(f.Message, fmt.Sprint("the server answered ", status), "the server failed during its reply", 1)
	return f
}

// statusOfName holds the names that Anthropic and OpenAI give errors inside a stream.
var statusOfName = map[string]int{
	"invalid_request_error": 400, "invalid_prompt": 400, "invalid_image": 400, "authentication_error": 401, "billing_error": 402,
	"rate_limit_error": 429, "rate_limit_exceeded": 429, "overloaded_error": statusOverloaded, "server_is_overloaded": statusOverloaded,
}

func brokeOff() *Failure { return &Failure{Retry: true, Message: "the reply broke off before its end"} }

func filtered(reason string) *Failure {
	return &Failure{Message: "the provider's content filter stopped the reply (" + plain.OneLine(reason, 100) + ")"}
}

var statedWindow = regexp.MustCompile(`(?:maximum context length is|available context size \(|tokens >|tokens allowed \(|context length of only) ?(\d+)`)

// Window returns the context window that an overflow's message states, or 0.
func (f *Failure) Window() int {
	match := statedWindow.FindStringSubmatch(f.Message)
	if f.Kind != Overflow || match == nil {
		return 0
	}
	window, _ := strconv.Atoi(match[1]) // too many digits are no window
	return window
}

// messageIn finds the human part of an error body, in any of the shapes that servers use.
func messageIn(body []byte) string {
	object := jsontext.Value(strings.Trim(string(body), "[] \r\n"))
	// OpenRouter says only "Provider returned error", and passes on the reason beside it.
	if raw := event.Field[string](event.Field[jsontext.Value](event.Field[jsontext.Value](object, "error"), "metadata"), "raw"); raw != "" {
		return messageIn([]byte(raw))
	}
	return plain.OneLine(cmp.Or(
		event.Field[string](event.Field[jsontext.Value](object, "error"), "message"),
		event.Field[string](object, "error"), event.Field[string](object, "message"), event.Field[string](object, "detail"),
		string(body),
	), 600)
}

func delayAsked(header http.Header, body []byte) time.Duration {
	if milliseconds, err := strconv.ParseUint(header.Get("Retry-After-Ms"), 10, 32); err == nil {
		return time.Duration(milliseconds) * time.Millisecond
	}
	if at, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return max(0, time.Until(at))
	}
	asked := header.Get("Retry-After") + "s"
	if match := retryDelay.FindSubmatch(body); match != nil {
		asked = string(match[1])
	}
	delay, _ := time.ParseDuration(asked) // none, or nonsense, leaves the choice to us
	return max(0, delay)
}
