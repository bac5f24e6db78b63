package browser

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"agentd/lib/tool"
)

// serialise runs on a script's value. A function is called first, with the element if there is one.
const serialise = `async function (value, element) {
  if (typeof value === "function") value = await value(element);
  if (typeof value === "string") return value;
  const plain = (_, part) => part instanceof Element ? part.outerHTML : typeof part === "bigint" ? String(part)
    : part instanceof NodeList || part instanceof HTMLCollection || part instanceof Set || part instanceof Map ? [...part] : part;
  return JSON.stringify(await value, plain) ?? String(value);
}`

type evaluateArgs struct {
	Script string `json:"script" jsonschema:"an expression, or a function of the element"`
	Ref    string `json:"ref,omitzero"`
}

// withinReach returns the documents that a script in t might get at.
func (b *browser) withinReach(t *tab) (documents []*document) {
	for _, other := range get(b, func() []*tab { return slices.Clone(b.tabs) }) {
		if other == t || other.opener == t || t.opener == other {
			documents = append(documents, b.documentsOf(other)...)
		}
	}
	return documents
}

// checkExposure refuses where a script could read a secret, since it may return one in a form that redaction misses.
func (b *browser) checkExposure(ctx context.Context, d *document) error {
	var exposure struct {
		Held      bool
		Addresses string
	}
	switch err := d.run(ctx, &exposure, "exposure"); {
	case err != nil && !errors.Is(err, errLeft):
		return err
	case exposure.Held:
		return errors.New("refused: no script is run in a page that has held a password or a secret; reload or leave it first")
	case b.vault.redact(exposure.Addresses) != exposure.Addresses:
		return errors.New("refused: an address in this tab's history holds a password or a secret; run the script in a new tab")
	}
	return nil
}

func (b *browser) evaluate(ctx context.Context, a *action, args evaluateArgs) (tool.Result, error) {
	reach := b.withinReach(a.tab)
	for _, d := range reach {
		if err := b.checkExposure(ctx, d); err != nil {
			return tool.Result{}, err
		}
	}
	for _, d := range reach {
		d.scripted = true
	}
	text, err := b.runScript(ctx, a, args)
	if thrown, ok := errors.AsType[*exception](err); ok {
		return tool.Result{Failed: true, Text: "The script threw:\n" + asData(clip(b.vault.redactAll(thrown.Error()), 2000))}, nil
	} else if errors.Is(err, errLeft) {
		return tool.Result{Text: "The page was left before the script gave its value."}, nil
	} else if err != nil {
		return tool.Result{}, err
	}
	result := tool.Result{Text: asData(clip(b.vault.redactAll(text), maxText))}
	if len(text) > maxText {
		result.Text += fmt.Sprintf("\nThe value was cut at %d bytes.", maxText)
	}
	return result, nil
}

// runScript runs in the page's own world, in the frame of the element if there is one.
func (b *browser) runScript(ctx context.Context, a *action, args evaluateArgs) (string, error) {
	d, err := b.top(ctx, a.tab)
	var subject node
	if args.Ref == "" && err == nil {
		subject, err = d.inspect(ctx, "document")
	} else if err == nil {
		var e element
		if e, err = b.find(a, args.Ref); err == nil {
			d = e.document
			subject, err = d.inspect(ctx, "elementFor", e.ref)
		}
	}
	if err != nil {
		return "", errors.New(err.Error()) // not the script's own exception
	}
	d.scripted = true // it may be newer than the check
	const group = "script"
	defer d.post("Runtime.releaseObjectGroup", params{"objectGroup": group})
	var resolved struct{ Object remoteObject }
	if err := d.call(ctx, "DOM.resolveNode", params{"backendNodeId": subject.BackendNodeID, "objectGroup": group}, &resolved); err != nil {
		return "", err
	}
	// As in a console, it may await at the top level and declare a name again.
	value, err := d.evaluate(ctx, "Runtime.evaluate", params{
		"expression": args.Script, "contextId": b.pageWorld(d), "replMode": true, "objectGroup": group,
	})
	if err != nil || value.ObjectID == "" {
		return value.String(), err
	}
	value, err = d.evaluate(ctx, "Runtime.callFunctionOn", params{
		"objectId": value.ObjectID, "functionDeclaration": fmt.Sprintf("async (...args) => (await (%s)(...args)).slice(0, %d)", serialise, 2*maxText),
		"arguments": []params{{"objectId": value.ObjectID}, {"objectId": resolved.Object.ObjectID}}, "returnByValue": true,
	})
	return value.String(), err
}
