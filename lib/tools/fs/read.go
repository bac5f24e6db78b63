package fs

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/transform"

	"agentd/lib/internal/picture"
	"agentd/lib/plain"
	"agentd/lib/store"
	"agentd/lib/tool"
)

const (
	readLines = 2000
	readBytes = 48 << 10
	sniffSize = 8 << 10
)

type readArgs struct {
	Path   string `json:"path"`
	Offset int    `json:"offset,omitzero" jsonschema:"first line, from 1"`
	Limit  int    `json:"limit,omitzero" jsonschema:"lines"`
}

func (f *files) read(ctx context.Context, call *tool.Call, args readArgs) (tool.Result, error) {
	path, err := f.locate(call, args.Path)
	if err != nil {
		return tool.Result{}, err
	}
	if args.Offset < 0 || args.Limit < 0 {
		return tool.Result{}, fmt.Errorf("offset and limit cannot be negative; use tail in bash for the end of %s", path)
	}
	info, err := regular(path)
	if err != nil {
		return tool.Result{}, err
	}
	file, err := os.Open(path)
	if err != nil {
		return tool.Result{}, err
	}
	defer file.Close()
	// A file too large to change is only sniffed here, and streamed below.
	size := int64(maxFile)
	if info.Size() > maxFile {
		size = sniffSize
	}
	start, err := io.ReadAll(io.LimitReader(file, size))
	if err != nil {
		return tool.Result{}, err
	}
	f.seen.set(path, store.Sum(start))
	if info.Size() <= maxFile && picture.Is(start) {
		return showPicture(call, path, start)
	}
	if isBinary(start) {
		return tool.Result{}, fmt.Errorf("%s is binary, of %d bytes; use file, xxd or strings in bash", path, info.Size())
	}
	text, err := readRange(ctx, io.MultiReader(bytes.NewReader(start), file), max(args.Offset, 1), cmp.Or(args.Limit, readLines))
	if strings.ContainsRune(text, utf8.RuneError) && !utf8.Valid(start) {
		text += "\n[not UTF-8: each \ufffd stands for other bytes. patch_file leaves them as they are]"
	}
	return tool.Result{Text: text, Data: map[string]any{"path": path, "bytes": info.Size()}}, err
}

func showPicture(call *tool.Call, path string, data []byte) (tool.Result, error) {
	prepared, size, err := picture.Prepare(data)
	if err != nil {
		return tool.Result{}, fmt.Errorf("%s: %w", path, err)
	}
	blob, err := call.Stage(prepared)
	return tool.Result{
		Text: fmt.Sprintf("[image %s, %d by %d]", path, size.X, size.Y), Blob: blob,
		Data: map[string]any{"path": path, "width": size.X, "height": size.Y},
	}, err
}

func isUTF16(data []byte) bool {
	return bytes.HasPrefix(data, []byte{0xff, 0xfe}) || bytes.HasPrefix(data, []byte{0xfe, 0xff})
}

func isBinary(data []byte) bool {
	return !isUTF16(data) && bytes.IndexByte(data[:min(len(data), sniffSize)], 0) >= 0
}

// readRange returns count lines from first on, and says how to go on if there are more.
func readRange(ctx context.Context, source io.Reader, first, count int) (string, error) {
	reader := bufio.NewReaderSize(transform.NewReader(source, plain.Decoder()), readBytes)
	var text strings.Builder
	for number := 1; ctx.Err() == nil; number++ {
		line, err := reader.ReadSlice('\n')
		switch {
		case len(line) == 0 && !errors.Is(err, io.EOF):
			return "", err
		case len(line) == 0 && number == 1:
			return "[empty file]", nil
		case len(line) == 0 && number <= first:
			return "", fmt.Errorf("offset %d is past the end; the file has %d lines", first, number-1)
		case len(line) == 0:
			return text.String(), nil
		case number-first >= count || (number > first && text.Len()+len(line) > readBytes):
			return text.String() + fmt.Sprintf("[lines %d to %d; more with offset=%d]", first, number-1, number), nil
		case number >= first && errors.Is(err, bufio.ErrBufferFull):
			text.WriteString(plain.Head(string(line), readBytes-utf8.UTFMax) + "… [line cut; use cut -b in bash for the rest]\n")
		case number >= first:
			text.Write(bytes.Replace(line, []byte("\r\n"), []byte("\n"), 1))
		}
		for errors.Is(err, bufio.ErrBufferFull) && ctx.Err() == nil {
			_, err = reader.ReadSlice('\n')
		}
	}
	return "", ctx.Err()
}
