package browser

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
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
	address := get(b, func() string { return a.tab.url })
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
	}
	if len(done) == 0 {
		return tool.Result{}, failure
	}
	result := b.readBack(ctx, a, done, address)
	if failure != nil {
		result.Failed, result.Text = true, paragraphs(result.Text, failure.Error()+".")
	}
	if args.Submit && result.Failed {
		result.Text += "\nEnter was not pressed."
	} else if args.Submit {
		result.Text, a.reported = result.Text+"\nPressed Enter.", nil
		return result, a.tab.pressKey(ctx, "Enter", 0)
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
		if slices.ContainsFunc(b.withinReach(a.tab), func(d *document) bool { return d.scripted }) {
			return filled{}, errors.New("the secret was not typed, since a script of yours has run in this page or a tab tied to it; reload first")
		}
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
	case secret && (method == "type" || method == "insert"):
		err = e.run(ctx, nil, "typeSecret", e.ref, text, site)
	case method == "type":
		err = a.tab.typeText(ctx, text)
	case method == "insert":
		err = a.tab.input(ctx, "Input.insertText", params{"text": text})
	case method == "click":
		_, err = b.click(ctx, a, clickArgs{place: place{Ref: field.Ref}})
	default:
		err = a.tab.pressKey(ctx, method, 0)
	}
	f := filled{e, text}
	if err != nil {
		return f, err
	}
	b.settle(ctx, a) // the next field may depend on this one
	if check, err := f.check(ctx); method == "type" && !secret && err == nil && !check.OK && check.Retype {
		return f, b.retype(ctx, a, f)
	}
	return f, context.Cause(ctx)
}

// retype goes key by key, for a field with a mask that reads nothing else.
func (b *browser) retype(ctx context.Context, a *action, f filled) error {
	if err := f.run(ctx, nil, "prepareField", f.ref, f.text, false); err != nil {
		return err
	}
	for _, key := range append([]string{"Delete", "Home"}, strings.Split(f.text, "")...) {
		if err := a.tab.pressKey(ctx, key, 0); err != nil {
			return err
		}
		_ = f.run(ctx, nil, "rest", 30) // the field is read back afterwards
	}
	b.settle(ctx, a)
	return context.Cause(ctx)
}

// reading is what checkField in script/fields.js returns.
type reading struct {
	OK, Retype bool
	Report     string
}

func (f filled) check(ctx context.Context) (r reading, err error) {
	err = f.run(ctx, &r, "checkField", f.ref, f.text)
	return r, err
}

// readBack says what the fields hold now, which is not always what they were given. The tab was at address before.
func (b *browser) readBack(ctx context.Context, a *action, fields []filled, address string) (result tool.Result) {
	var lines []string
	for _, f := range fields {
		check, err := f.check(ctx)
		if errors.Is(err, errLeft) || err != nil && get(b, func() bool { return a.tab.url != address }) {
			check.Report = fmt.Sprintf("e%d was filled, and then the page moved on", f.ref)
		} else if err != nil {
			result.Failed, check.Report = true, fmt.Sprintf("e%d was replaced by the page, so its text may be lost; see what is there now", f.ref)
		} else if !check.OK {
			result.Failed, check.Report = true, check.Report+", which is not what was asked for"
		}
		lines, a.reported = append(lines, check.Report+"."), append(a.reported, fmt.Sprint("e", f.ref))
	}
	result.Text = strings.Join(lines, "\n")
	return result
}
