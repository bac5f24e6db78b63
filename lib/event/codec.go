package event

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// MaxLine is the longest line that any reader accepts.
const MaxLine = 64 << 20

// Lenient makes JSON handling replace invalid UTF-8, and accept a repeated name, instead of failing.
var Lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// Time is written in UTC with six decimals, so that times sort as text.
type Time struct{ time.Time }

// Now returns the present at the precision of the log.
func Now() Time { return Time{time.Now().UTC().Truncate(time.Microsecond)} }

// MarshalJSON implements json.Marshaler.
func (t Time) MarshalJSON() ([]byte, error) {
	return t.UTC().AppendFormat(make([]byte, 0, 32), `"2006-01-02T15:04:05.000000Z"`), nil
}

// AppendLine appends value to buf as one line of JSON.
func AppendLine(buf []byte, value any) ([]byte, error) {
	out := bytes.NewBuffer(buf)
	if err := json.MarshalWrite(out, value, Lenient); err != nil {
		return buf, err
	}
	line := out.Bytes()
	if bytes.IndexByte(line[len(buf):], 0xc2) >= 0 {
		line = append(line[:len(buf)], eightBitControl.ReplaceAllFunc(line[len(buf):], func(control []byte) []byte {
			return fmt.Appendf(nil, `\u%04x`, control[1])
		})...)
	}
	return append(line, '\n'), nil
}

// eightBitControl matches what JSON leaves unescaped, but a terminal running tail -f would obey.
var eightBitControl = regexp.MustCompile(`[\x{80}-\x{9f}]`)

// JSON encodes a value that is known to be encodable, for Args or Data.
func JSON(value any) jsontext.Value {
	encoded, err := json.Marshal(value, Lenient, json.Deterministic(true))
	if err != nil {
		panic(err)
	}
	return encoded
}

// Parse decodes one line. A field whose value has an unexpected shape is dropped alone, because a
// newer type may use a familiar name in its own way.
func Parse(line []byte) (*Event, error) {
	e := new(Event)
	err := json.Unmarshal(line, e, Lenient)
	if _, wrongShape := errors.AsType[*json.SemanticError](err); wrongShape {
		e, err = parseByField(line)
	}
	if err != nil {
		return nil, errors.New("not a complete JSON object")
	}
	if e.Type == "" {
		return nil, errors.New(`no "type" field`)
	}
	return e, nil
}

func parseByField(line []byte) (*Event, error) {
	var fields map[string]jsontext.Value
	if err := json.Unmarshal(line, &fields, Lenient); err != nil {
		return nil, err
	}
	for name, value := range fields {
		if json.Unmarshal(JSON(map[string]jsontext.Value{name: value}), new(Event), Lenient) != nil {
			delete(fields, name)
		}
	}
	e := new(Event)
	return e, json.Unmarshal(JSON(fields), e, Lenient)
}

// Field returns a top-level field of a JSON object, or the zero value.
func Field[T any](object jsontext.Value, name string) T {
	var fields map[string]jsontext.Value
	var value, zero T
	if json.Unmarshal(object, &fields, Lenient) != nil || json.Unmarshal(fields[name], &value, Lenient) != nil {
		return zero
	}
	return value
}
