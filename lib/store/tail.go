package store

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/go-json-experiment/json/jsontext"

	"agentd/lib/event"
)

// Line is one record of a JSONL file. Data is valid only until the next one is read.
type Line struct {
	Data    []byte
	Offset  int64
	TooLong bool
}

// Tail reads the lines of a file that it has not read yet. It holds nothing open, and Offset is all
// that it needs to resume.
type Tail struct {
	Path   string
	Offset int64
}

var byteOrderMark = []byte("\ufeff")

// Read passes each new line to visit. A missing file has no lines, and one that shrank is read anew.
// A last line without its newline counts as soon as it is whole JSON.
func (t *Tail) Read(visit func(Line) error) error {
	file, err := os.Open(t.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || info.Size() == t.Offset {
		return err
	}
	if info.Size() < t.Offset {
		t.Offset = 0
	}
	// Stopping at today's end keeps a fast writer from holding a reader here for ever.
	unread := info.Size() - t.Offset
	reader := bufio.NewReaderSize(io.NewSectionReader(file, t.Offset, unread), int(min(unread+1, 128<<10)))
	for {
		data, size, err := ReadLine(reader)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if err != nil && !jsontext.Value(TrimLine(data)).IsValid(event.Lenient) {
			return nil
		}
		line := Line{Data: data, Offset: t.Offset, TooLong: size > event.MaxLine}
		t.Offset += size
		if err := visitRecords(line, visit); err != nil {
			return err
		}
	}
}

// visitRecords treats NULs as line breaks: a crash can leave a run of them where lines were.
func visitRecords(line Line, visit func(Line) error) error {
	if line.TooLong {
		return visit(line)
	}
	offset := line.Offset
	for part := range bytes.SplitSeq(line.Data, []byte{0}) {
		if data := TrimLine(part); len(data) > 0 {
			if err := visit(Line{Data: data, Offset: offset}); err != nil {
				return err
			}
		}
		offset += int64(len(part)) + 1
	}
	return nil
}

// TrimLine drops what editors and crashes leave around a line: a byte order mark, CR, spaces, NULs.
func TrimLine(data []byte) []byte {
	return bytes.TrimSpace(bytes.TrimPrefix(bytes.Trim(data, "\x00"), byteOrderMark))
}

// ReadLine returns the next line and its size. Past event.MaxLine it only counts, and data is nil.
func ReadLine(reader *bufio.Reader) (data []byte, size int64, err error) {
	for {
		part, err := reader.ReadSlice('\n')
		size += int64(len(part))
		more := errors.Is(err, bufio.ErrBufferFull)
		switch {
		case size > event.MaxLine:
			data = nil
		case data == nil && !more:
			data = part
		default:
			data = append(data, part...)
		}
		if !more {
			return data, size, err
		}
	}
}
