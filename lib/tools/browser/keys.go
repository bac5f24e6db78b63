package browser

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"unicode"
	"unicode/utf8"

	"agentd/lib/tool"
)

const (
	altBit = 1 << iota
	controlBit
	metaBit
	shiftBit
)

var modifiers = map[string]int{"alt": altBit, "option": altBit, "control": controlBit, "ctrl": controlBit, "meta": metaBit, "cmd": metaBit, "shift": shiftBit}

// keyCodes gives the named keys their legacy keyCode.
var keyCodes = map[string]int{
	"Backspace": 8, "Tab": 9, "Enter": 13, "Shift": 16, "Control": 17, "Alt": 18, "Escape": 27, "PageUp": 33, "PageDown": 34, "End": 35, "Home": 36,
	"ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40, "Insert": 45, "Delete": 46, "Meta": 91, "ContextMenu": 93,
	"F1": 112, "F2": 113, "F3": 114, "F4": 115, "F5": 116, "F6": 117, "F7": 118, "F8": 119, "F9": 120, "F10": 121, "F11": 122, "F12": 123,
}

var keyAliases = map[string]string{
	"esc": "Escape", "return": "Enter", "del": "Delete", "space": " ", "up": "ArrowUp", "down": "ArrowDown", "left": "ArrowLeft", "right": "ArrowRight",
}

// punctuation lists the other keys of a US keyboard.
var punctuation = []struct {
	characters, code string
	keyCode          int
}{
	{" ", "Space", 32}, {";:", "Semicolon", 186}, {"=+", "Equal", 187}, {",<", "Comma", 188}, {"-_", "Minus", 189}, {".>", "Period", 190},
	{"/?", "Slash", 191}, {"`~", "Backquote", 192}, {"[{", "BracketLeft", 219}, {`\|`, "Backslash", 220}, {"]}", "BracketRight", 221}, {`'"`, "Quote", 222},
}

// editCommands are shortcuts that macOS carries out in its menus, which a driven browser has none of.
var editCommands = map[string]string{"a": "selectAll", "c": "copy", "v": "paste", "x": "cut", "z": "undo"}

func modifierBits(names []string) (bits int, err error) {
	for _, name := range names {
		if modifiers[strings.ToLower(name)] == 0 {
			return 0, fmt.Errorf("%q is not Control, Shift, Alt or Meta", name)
		}
		bits |= modifiers[strings.ToLower(name)]
	}
	return bits, nil
}

func splitKeys(chord string) []string {
	names := strings.FieldsFunc(chord, func(c rune) bool { return c == '+' })
	if strings.HasSuffix(chord, "+") {
		names = append(names, "+")
	}
	return names
}

// keystroke returns the event that presses a key, by its name in the DOM or its character.
func keystroke(key string, held int) (params, error) {
	if alias, ok := keyAliases[strings.ToLower(key)]; ok {
		key = alias
	}
	down := params{"type": "rawKeyDown", "modifiers": held}
	text := key
	if c, size := utf8.DecodeRuneInString(key); size == len(key) && size > 0 {
		if held&shiftBit != 0 {
			key, text = strings.ToUpper(key), strings.ToUpper(key)
		}
		down["code"], down["windowsVirtualKeyCode"] = physicalKey(c)
	} else {
		for name, code := range keyCodes {
			if strings.EqualFold(name, key) {
				key, down["code"], down["windowsVirtualKeyCode"] = name, name, code
			}
		}
		if text = map[string]string{"Enter": "\r"}[key]; keyCodes[key] == 0 {
			return nil, fmt.Errorf("there is no key %q; use names such as Enter, ArrowDown or Control+a, and browser_fill for text", key)
		}
	}
	if down["key"] = key; text != "" && held&^shiftBit == 0 {
		down["type"], down["text"] = "keyDown", text
	}
	if command := editCommands[key]; command != "" && (held == metaBit || (held == controlBit && runtime.GOOS == "darwin")) {
		down["commands"] = []string{command}
	}
	return down, nil
}

func physicalKey(c rune) (code string, keyCode int) {
	if i := strings.IndexRune(")!@#$%^&*(", c); i >= 0 {
		c = '0' + rune(i)
	}
	switch c = unicode.ToUpper(c); {
	case c >= 'A' && c <= 'Z':
		return "Key" + string(c), int(c)
	case c >= '0' && c <= '9':
		return "Digit" + string(c), int(c)
	}
	for _, key := range punctuation {
		if strings.ContainsRune(key.characters, c) {
			return key.code, key.keyCode
		}
	}
	return "", 0
}

func (t *tab) pressKey(ctx context.Context, key string, held int) error {
	down, err := keystroke(key, held)
	if err != nil {
		return err
	}
	t.post("Input.dispatchKeyEvent", down)
	down["type"] = "keyUp"
	delete(down, "text")
	delete(down, "commands")
	return t.input(ctx, "Input.dispatchKeyEvent", down)
}

// typeText ends with a real key, since many a search box listens for nothing else.
func (t *tab) typeText(ctx context.Context, text string) error {
	if text == "" {
		return t.pressKey(ctx, "Delete", 0)
	}
	last := text[len(text)-1]
	if last < ' ' || last > '~' {
		return t.input(ctx, "Input.insertText", params{"text": text})
	}
	if len(text) > 1 {
		if err := t.input(ctx, "Input.insertText", params{"text": text[:len(text)-1]}); err != nil {
			return err
		}
	}
	return t.pressKey(ctx, string(last), 0)
}

type pressArgs struct {
	Keys string `json:"keys" jsonschema:"such as Enter or Control+a; separate several with spaces"`
	Ref  string `json:"ref,omitzero" jsonschema:"focus this first"`
}

func (b *browser) press(ctx context.Context, a *action, args pressArgs) (tool.Result, error) {
	if args.Keys == " " {
		args.Keys = "Space"
	}
	var presses []func() error
	for chord := range strings.FieldsSeq(args.Keys) {
		names := splitKeys(chord)
		key := names[len(names)-1]
		held, err := modifierBits(names[:len(names)-1])
		if held&^shiftBit != 0 && len(key) == 1 {
			key = strings.ToLower(key)
		}
		if _, keyErr := keystroke(key, held); err != nil || keyErr != nil {
			return tool.Result{}, errors.Join(err, keyErr)
		}
		presses = append(presses, func() error { return a.tab.pressKey(ctx, key, held) })
	}
	if len(presses) == 0 || len(presses) > 200 {
		return tool.Result{}, errors.New("give 1 to 200 keys, such as Enter")
	}
	if args.Ref != "" {
		e, err := b.find(a, args.Ref)
		if err == nil {
			err = e.run(ctx, nil, "focusOn", e.ref)
		}
		if err != nil {
			return tool.Result{}, err
		}
	}
	for _, press := range presses {
		if err := press(); err != nil {
			return tool.Result{}, err
		}
	}
	return tool.Result{Text: "Pressed " + args.Keys + "."}, nil
}
