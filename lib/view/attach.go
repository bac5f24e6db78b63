package view

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"agentd/lib/internal/picture"
	"agentd/lib/plain"
	"agentd/lib/secret"
	"agentd/lib/store"
)

const (
	maxAttachments = 10
	// maxInline is the largest text file that goes to the model as it is.
	maxInline = 128 << 10
)

// attachment is a file that was pasted or dropped. Data is base64 in JSON.
type attachment struct {
	Name string `json:"name"`
	Data []byte `json:"data"`
}

// attach adds files to a message: a picture for the model to see, short text for it to read, and
// anything else as a path for its tools, which cannot reach into the state directory.
func attach(session store.Session, message *store.Request, files []attachment, redactor *secret.Redactor) error {
	if len(files) > maxAttachments {
		return badRequest(fmt.Errorf("a message can have at most %d files", maxAttachments))
	}
	for _, file := range files {
		name := plain.Inert(plain.OneLine(filepath.Base("/"+file.Name), 120))
		text := plain.Decode(file.Data[:min(len(file.Data), 2*maxInline)])
		switch {
		case picture.Is(file.Data):
			prepared, _, err := picture.Prepare(file.Data)
			if err != nil {
				return badRequest(fmt.Errorf("%s: %w", name, err))
			}
			blob, err := session.PutBlob([]byte(redactor.Redact(string(prepared))))
			if message.Images = append(message.Images, blob); err != nil {
				return err
			}
		case len(file.Data) <= maxInline && !strings.ContainsAny(text, "\x00"+string(utf8.RuneError)):
			message.Context += fmt.Sprintf("The file %s:\n%s\n", name, strings.TrimRight(text, "\r\n"))
		default:
			path, err := saveUpload(session, name, file.Data)
			if err != nil {
				return fmt.Errorf("cannot keep %s: %w", name, err)
			}
			message.Context += fmt.Sprintf("The file %s, of %d bytes, is at %s\n", name, len(file.Data), path)
		}
	}
	return nil
}

func saveUpload(session store.Session, name string, data []byte) (string, error) {
	uploads, err := session.Uploads()
	if err != nil {
		return "", err
	}
	folder, err := os.MkdirTemp(uploads, "")
	if err != nil {
		return "", err
	}
	path := filepath.Join(folder, cmp.Or(strings.TrimLeft(name, "./"), "file"))
	return path, os.WriteFile(path, data, store.FileMode)
}
