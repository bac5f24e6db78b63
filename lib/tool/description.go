// Package tool is the protocol between a runner and its tools, and the tool's end of it.
// agent-tool(5) describes the lines.
package tool

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"

	"agentd/lib/event"
)

// Prefix begins the name of every tool's executable.
const Prefix = "agent-tool-"

// Variables that a runner sets for its tools.
const (
	BlobsVariable = "AGENT_BLOBS"
	UndoVariable  = "AGENT_UNDO"
	StateVariable = "AGENT_STATE"
	// SessionVariable names the session's folder, where a tool may keep files of its own.
	SessionVariable = "AGENT_SESSION_DIR"
)

// Description is what --describe prints.
type Description struct {
	Group      string `json:"group"`
	Ready      bool   `json:"ready"`
	Reason     string `json:"reason"`
	Persistent bool   `json:"persistent"`
	// Parallel says that its read-only tools may run at the same time.
	Parallel bool `json:"parallel,omitzero"`
	// Summary is the group's sentence in the prompt.
	Summary string `json:"summary,omitzero"`
	Tools   []Spec `json:"tools"`
}

// Role tells the approval policy how to read an argument.
type Role string

// The roles of arguments.
const (
	// Script is a shell command.
	Script Role = "script"
	// Keys is typed into a running program, which may be a shell. A call without it only looks.
	Keys Role = "keys"
	// Path names a file.
	Path Role = "path"
)

// Spec describes one tool.
type Spec struct {
	event.ToolSchema
	ReadOnly    bool            `json:"read_only"`
	Destructive bool            `json:"destructive"`
	Roles       map[string]Role `json:"roles,omitempty"`
	// Handoff marks the tool that gives the group's screen to a person. It takes no required argument,
	// gets input lines while it runs, and ends at a release line.
	Handoff bool `json:"handoff,omitzero"`

	schema *jsonschema.Resolved
}

// validName is what every provider accepts.
var validName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

// Prepare checks the spec and compiles its schema, which Check needs.
func (s *Spec) Prepare() error {
	if !validName.MatchString(s.Name) {
		return fmt.Errorf("the name %q must be 1 to 64 letters, digits, _ or -", s.Name)
	}
	if s.InputSchema.Kind() != '{' {
		s.InputSchema = jsontext.Value(`{"type":"object","properties":{}}`)
	}
	var schema jsonschema.Schema
	err := schema.UnmarshalJSON(s.InputSchema)
	if err == nil {
		s.schema, err = schema.Resolve(nil)
	}
	if err != nil {
		return fmt.Errorf("the input_schema of %s is not a JSON Schema: %w", s.Name, err)
	}
	return nil
}

var validatorSteps = regexp.MustCompile(`validating (root|/properties/([^:]+)): `)

// Check reports how args fall short of the schema. A null counts as left out, as models mean it.
func (s *Spec) Check(args jsontext.Value) error {
	var fields map[string]any
	// Not event.Lenient: a repeated name would let the policy and the tool read different values.
	if args.Kind() != '{' || json.Unmarshal(args, &fields, jsontext.AllowInvalidUTF8(true)) != nil {
		return errors.New("the arguments must be one JSON object, with each name once")
	}
	maps.DeleteFunc(fields, func(_ string, value any) bool { return value == nil })
	if err := s.schema.Validate(fields); err != nil {
		cause := strings.TrimPrefix(validatorSteps.ReplaceAllString(err.Error(), "$2: "), ": ")
		return fmt.Errorf("bad arguments for %s: %.500s. Its schema is %s", s.Name, cause, s.InputSchema)
	}
	return nil
}

// Control is the type of a line that is not a call.
type Control string

// The control lines that a persistent tool gets.
const (
	// Cancel ends a call, or the job that it left behind.
	Cancel Control = "cancel"
	// Input is what a person typed into a call's terminal, or did on a handoff's screen.
	Input Control = "input"
	// Release says that a person has handed back a handoff's screen.
	Release Control = "release"
)

// Request is one line of a tool's input.
type Request struct {
	Type Control        `json:"type,omitzero"`
	Call string         `json:"call,omitzero"`
	Tool string         `json:"tool,omitzero"`
	Args jsontext.Value `json:"args,omitzero"`
	// Parallel says that this call need not wait for those before it.
	Parallel bool `json:"parallel,omitzero"`
	// Cwd is the session's directory, which a shell command may have moved.
	Cwd  string `json:"cwd,omitzero"`
	Text string `json:"text,omitzero"`
}
