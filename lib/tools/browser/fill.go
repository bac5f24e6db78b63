package browser

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"

	"agentd/lib/tool"
)

type entry struct {
	Ref  string `json:"ref"`
	Text string `json:"text"`
}

type fillArgs struct {
	Ref    string  `json:"ref,omitzero"`
	Text   *string `json:"text,omitzero"`
	Fields []entry `json:"fields,omitzero" jsonschema:"several at once"`
	Submit bool    `json:"submit,omitzero" jsonschema:"then press Enter"`
}

// filled is a field that has been given its text, with any secret put in.
type filled struct {
	element
	text string
}

func (b *browser) fill(ctx context.Context, a *action, args fillArgs) (tool.Result, error) {
	if args.Ref != "" && args.Text != nil {
		args.Fields = append([]entry{{args.Ref, *args.Text}}, args.Fields...)
	} else if args.Ref != "" || len(args.Fields) == 0 {
		return tool.Result{}, errors.New("give ref and text, or fields")
	}
	var done []filled
	var failure error
	for i, field := range args.Fields {
		f, err := b.fillOne(ctx, a, field)
		if errors.Is(err, errDialog) {
			return tool.Result{Failed: true, Text: fmt.Sprintf("A dialog stopped this at %s.", field.Ref)}, err
		} else if failure = err; err != nil {
			if left := len(args.Fields) - i - 1; left > 0 {
				failure = fmt.Errorf("%w. The %d fields after it were not filled", err, left)
			}
			break
		}
		done = append(done, f)
		b.settle(ctx, a) // the next field may depend on this one
	}
	if len(done) == 0 {
		return tool.Result{}, failure
	}
	result := b.readBack(ctx, a, done)
	if failure != nil {
		result.Failed, result.Text = true, paragraphs(result.Text, failure.Error()+".")
	}
	if args.Submit && result.Failed {
		result.Text += "\nEnter was not pressed."
	} else if args.Submit {
		result.Text, a.reported = result.Text+"\nPressed Enter.", nil
		return result, b.pressKey(ctx, a.tab, "Enter", 0)
	}
	return result, nil
}

func (b *browser) fillOne(ctx context.Context, a *action, field entry) (filled, error) {
	e, err := b.find(a, field.Ref)
	if err != nil {
		return filled{}, err
	}
	var site, method string
	text, secret := field.Text, secretPattern.MatchString(field.Text)
	if secret {
		if err = e.run(ctx, &site, "site"); err == nil {
			text, err = expandSecrets(a.cfg, text, site)
		}
	} else {
		b.vault.modelKnows(text)
	}
	if err == nil {
		err = e.run(ctx, &method, "prepareField", e.ref, field.Text, runtime.GOOS != "darwin")
	}
	switch {
	case err != nil, method == "":
	case method == "type" && secret:
		err = e.run(ctx, nil, "typeSecret", e.ref, text, site)
	case method == "type":
		err = b.typeText(ctx, a.tab, text)
	case method == "click":
		_, err = b.click(ctx, a, clickArgs{place: place{Ref: field.Ref}})
	default:
		err = b.pressKey(ctx, a.tab, method, 0)
	}
	return filled{e, text}, err
}

// readBack says what the fields hold now, which is not always what they were given.
func (b *browser) readBack(ctx context.Context, a *action, fields []filled) (result tool.Result) {
	var lines []string
	for _, f := range fields {
		var check struct {
			OK     bool
			Report string
		}
		if err := f.run(ctx, &check, "checkField", f.ref, f.text); err != nil {
			check.Report = fmt.Sprintf("e%d was filled, and then the page replaced it", f.ref)
		} else if !check.OK {
			result.Failed, check.Report = true, check.Report+", which is not what was asked for"
		}
		lines, a.reported = append(lines, check.Report+"."), append(a.reported, fmt.Sprint("e", f.ref))
	}
	result.Text = strings.Join(lines, "\n")
	return result
}
